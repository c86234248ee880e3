package task

// #include "internal.h"
import "C"

import "github.com/cuasync/cuasync/internal/abi/task/stack"

// Jobs that wait for a stack may never get one, if the tasks that hold the stacks wait for
// those jobs. So when the pool falls idle, one worker runs such a job, and all that the job
// starts, on stacks that are kept for this. Nothing tells which job is needed, so it tries
// the latest and then the oldest, and stays with the one that leads somewhere.

const (
	// reserveShare is how many other stacks there are for each of the reserve.
	reserveShare = 4
	// A try that leads nowhere keeps its stack. The last few are for the oldest job alone.
	keptForOldest = 4
)

// reserve is a part of stackPool, whose lock guards it.
type reserve struct {
	free             []*C.struct_stack
	made             int
	lastTry, nextTry end
	ledSomewhere     bool         // a stack has come back since the last try
	tried            C.struct_job // it has yet to take its stack
}

// hasReserve reports whether a reserve stack is free, and makes one if it must.
func (p *stackPool) hasReserve() bool {
	r := &p.reserve
	if len(r.free) == 0 && r.made < p.made/reserveShare {
		if m, err := stack.Map(p.made + r.made); err == nil {
			s := stackOn(m)
			s.in_reserve = true
			r.free, r.made = append(r.free, s), r.made+1
		}
	}
	return len(r.free) > 0
}

// takeReserve returns nil unless the worker's next job is being tried, or comes from one that is.
func (p *stackPool) takeReserve(t *thread) (s *C.struct_stack) {
	r := &p.reserve
	tried := t.shared.next == r.tried
	if !tried && !t.onReserve.Load() || !p.hasReserve() {
		return nil
	}
	if tried {
		r.tried = C.struct_job{}
		t.onReserve.Store(t.Length() == 0)
	}
	t.shared.budget, t.shared.served = longestTurn, nil // It must not begin on unrelated jobs.
	last := len(r.free) - 1
	s, r.free = r.free[last], r.free[:last]
	return s
}

func (r *reserve) giveBack(s *C.struct_stack) {
	if r.free, r.ledSomewhere = append(r.free, s), true; r.nextTry != latest {
		r.nextTry = r.lastTry
	}
}

// tryReserveIfIdle is for a worker that has given up its place. The last one finds the pool idle.
func (p *stackPool) tryReserveIfIdle(t *thread) {
	if p.postponedCount.Load() > 0 && !activity().Busy {
		p.tryReserve(t, false)
	}
}

// tryReserve queues a job for the reserve, and reports whether it did. With again set, it does
// so only if the last try has led somewhere.
func (p *stackPool) tryReserve(t *thread, again bool) bool {
	p.mu.Lock()
	r := &p.reserve
	if p.postponedCount.Load() == 0 || r.nextTry == neither || again && !r.ledSomewhere || !p.hasReserve() {
		p.mu.Unlock()
		return false
	}
	if held := r.made - len(r.free); held > 0 && held >= p.made/reserveShare-keptForOldest {
		r.nextTry = oldest
	}
	job := p.postponed.take(r.nextTry)
	p.postponedCount.Add(-1)
	r.lastTry, r.nextTry, r.ledSomewhere, r.tried = r.nextTry, neither, false, job
	if r.lastTry == latest {
		r.nextTry = oldest
	}
	p.mu.Unlock()
	C.submit_all(t.shared, &job, 1)
	return true
}
