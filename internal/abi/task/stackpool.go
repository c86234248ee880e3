package task

// #include "internal.h"
import "C"

import (
	"fmt"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/abi/task/stack"
)

// warmStacks is how many free stacks keep their pages.
const warmStacks = 512

// stacks has the stacks that no worker keeps, and the jobs that are waiting for one.
var stacks stackPool

type stackPool struct {
	postponedCount atomic.Int64
	_              [128]byte

	mu        sync.Mutex
	warm      []*C.struct_stack
	cold      []stack.Memory // their pages have been given back
	made      int
	postponed postponedJobs
	reserve   reserve
}

// stackOn writes a new record at the top of a stack's memory.
func stackOn(m stack.Memory) *C.struct_stack {
	return C.stack_at(C.uintptr_t(m.Lowest), C.size_t(stack.Size()), C.size_t(m.LazyGuard))
}

// take returns a stack for a worker's next job. If there is none, it keeps the job and returns nil.
func (p *stackPool) take(t *thread) *C.struct_stack {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.takeOrdinary()
	if s == nil {
		s = p.takeReserve(t)
	}
	if s == nil {
		p.postponed.add(t.shared.next)
		p.postponedCount.Add(1)
		p.reserve.nextTry = latest
	}
	return s
}

func (p *stackPool) takeOrdinary() (s *C.struct_stack) {
	if last := len(p.warm) - 1; last >= 0 {
		s, p.warm = p.warm[last], p.warm[:last]
		return s
	}
	if last := len(p.cold) - 1; last >= 0 {
		s, p.cold = stackOn(p.cold[last]), p.cold[:last]
		return s
	}
	if p.made > 0 && (p.postponedCount.Load() > 0 || p.made >= stack.Limit(p.made+p.reserve.made)) {
		return nil
	}
	m, err := stack.Map(p.made)
	if err == nil {
		p.made++
		return stackOn(m)
	}
	if p.made == 0 {
		process.Fatal(fmt.Errorf("making a task's stack of %d KiB: %w", stack.Size()>>10, err))
	}
	return nil
}

// takeBack takes all but some of a worker's idle stacks.
func (p *stackPool) takeBack(t *thread, keep C.uint32_t) {
	w := t.shared
	if w.idle_count <= keep {
		return
	}
	t.newStacks = 0
	p.mu.Lock()
	for ; w.idle_count > keep; w.idle_count-- {
		s := w.idle
		switch w.idle = s.next; {
		case bool(s.in_reserve):
			p.reserve.giveBack(s)
		case len(p.warm) < warmStacks:
			p.warm = append(p.warm, s)
		default:
			m := stack.Memory{Lowest: uintptr(s.lowest), LazyGuard: uintptr(s.lazy_guard)}
			m.Discard()
			p.cold = append(p.cold, m)
		}
	}
	p.mu.Unlock()
	p.resumePostponed(t)
}

// resumePostponed queues a job that waits for a stack for each that is free. A worker gives
// back its stacks before it sleeps, so no job is forgotten.
func (p *stackPool) resumePostponed(t *thread) {
	if p.postponedCount.Load() == 0 {
		return
	}
	p.mu.Lock()
	n := min(int(p.postponedCount.Load()), len(p.warm)+len(p.cold))
	jobs := make([]C.struct_job, n)
	for i := range jobs {
		jobs[i] = p.postponed.take(oldest)
	}
	p.postponedCount.Add(int64(-n))
	p.mu.Unlock()
	if n > 0 {
		t.onReserve.Store(false)
		C.submit_all(t.shared, &jobs[0], C.int(n))
	}
}

// reverseFrom is the first count of new stacks at which a worker reverses its queue.
const reverseFrom = 64

//export goTakeStack
func goTakeStack(shared *C.struct_thread) *C.struct_stack {
	defer process.Guard()
	// Newest first suits tasks that wait for their children. If tasks keep parking, they may
	// be waiting for older ones, so try the other order. That bounds the stacks of a chain.
	t := threadFor(shared)
	if t.newStacks++; !t.onReserve.Load() && t.newStacks >= reverseFrom && bits.OnesCount(uint(t.newStacks)) == 1 {
		C.worker_reverse(shared)
	}
	return stacks.take(t)
}

//export goReturnStacks
func goReturnStacks(shared *C.struct_thread, keep C.uint32_t) {
	defer process.Guard()
	stacks.takeBack(threadFor(shared), keep)
}
