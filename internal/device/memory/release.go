package memory

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// releaser gives the driver back what the program has given up, at a moment when that
// cannot block. Its goroutine exists only while it has something to try.
type releaser struct {
	driverWaits bool
	queued      atomic.Int64 // the number of releases

	mu             sync.Mutex
	releases       [reaches][]release // oldest first
	running, again bool

	// acting is held while releases run.
	acting sync.Mutex
}

// release is a driver call that is put off until its epoch has passed.
type release struct {
	epoch uint64
	pool  *Pool
	call  func() error
}

// Later makes a driver call that gives something back, once the work submitted so far has
// finished and no device is busy. After the pool's close it does nothing.
func (p *Pool) Later(r Reach, call func() error) {
	e := p.epochs
	e.mu.Lock()
	if !p.closed {
		e.releases[r] = append(e.releases[r], release{e.current.Load(), p, call})
		e.queued.Add(1)
	}
	e.mu.Unlock()
	if !e.driverWaits {
		e.Release()
	}
	e.wakeReleaser()
}

// Release makes the calls that have been put off and need no more waiting. If the driver
// waits in those calls, a kernel that starts meanwhile may hold it up.
func (e *Epochs) Release() {
	if e.Collect() || !e.driverWaits {
		e.runDue()
	}
}

func (e *Epochs) runDue() {
	e.run(func(r Reach, list []release) (due, rest []release) {
		n, passed := 0, e.passed(r)
		for n < len(list) && list[n].epoch <= passed {
			n++
		}
		return list[:n], list[n:]
	})
}

// runAllOf makes a closing pool's calls, whatever their epoch.
func (e *Epochs) runAllOf(p *Pool) {
	e.run(func(_ Reach, list []release) (due, rest []release) {
		p.closed = true
		due = slices.DeleteFunc(slices.Clone(list), func(item release) bool { return item.pool != p })
		return due, slices.DeleteFunc(list, func(item release) bool { return item.pool == p })
	})
}

// run makes the calls that split picks under the lock.
func (e *Epochs) run(split func(Reach, []release) (due, rest []release)) {
	e.acting.Lock()
	defer e.acting.Unlock()
	for r := range reaches {
		var due []release
		e.mu.Lock()
		due, e.releases[r] = split(r, e.releases[r])
		e.mu.Unlock()
		for _, item := range due {
			item.pool.Lost(item.call())
		}
		e.queued.Add(-int64(len(due)))
		clear(due)
	}
}

func (e *Epochs) wakeReleaser() {
	if e.queued.Load() == 0 {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.again = true; !e.running {
		e.running = true
		go e.keepReleasing()
	}
}

// keepReleasing leaves a fence behind for what it cannot release, and that wakes it again.
func (e *Epochs) keepReleasing() {
	for e.asked() {
		e.Release()
		for r := range reaches {
			if exists, due := e.oldest(r); due {
				e.pursue(Issued) // It waits only for a quiet moment.
			} else if exists {
				e.pursue(r)
			}
		}
		time.Sleep(releaseGap)
	}
}

func (e *Epochs) asked() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.running, e.again = e.again, false
	return e.running
}

// oldest reports whether a reach has a release, and whether the first one's epoch has passed.
func (e *Epochs) oldest(r Reach) (exists, due bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	list := e.releases[r]
	return len(list) > 0, len(list) > 0 && list[0].epoch <= e.passed(r)
}
