package task

// #include "internal.h"
import "C"

import (
	"fmt"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
)

// worker is what Go keeps for a thread of the pool.
type worker struct {
	sched      *sched.Worker
	unregister func()

	// A turn is a run of jobs, after which the worker takes the oldest job of some queue.
	turn       uint32
	lastLength int64 // of its queue, after the last turn

	newStacks int // taken from the pool since it last gave one back
	step      trace.Step
}

// A short turn keeps old jobs from starving. But in a tree of tasks each old job begins
// another subtree, whose stacks and frames add to those of the unfinished one. So the turn
// doubles while the queue does not shrink.
const (
	shortestTurn = 256
	longestTurn  = 65536
)

// workerThreads is the sched.ForeignThreads of coro's default pool.
type workerThreads struct{}

func (workerThreads) Attach(p *sched.Pool) *atomic.Int64 {
	pool.Store(p)
	return (*atomic.Int64)(unsafe.Pointer(&C.worker_demand.word))
}

func (workerThreads) Start(w *sched.Worker) {
	defer startWatching()
	if t, ok := w.Thread.(*thread); ok {
		C.worker_wake(t.shared)
		return
	}
	provideProcessors(w.AwakeAtStart)
	t := threads.take(true)
	t.worker, t.track, w.Thread = worker{sched: w, turn: shortestTurn}, w.Track, t
	t.shared.budget = shortestTurn
	if code := C.worker_start(t.shared); code != 0 {
		process.Fatal(fmt.Errorf("starting a worker's thread: %w", syscall.Errno(code)))
	}
}

func (workerThreads) Expecting() bool { return imminentTokens.Load() > 0 }

func (workerThreads) Yield(w *sched.Worker) { C.worker_yield(w.Thread.(*thread).shared) }

func (workerThreads) Progress() (sum uint64) {
	for _, t := range threads.list() {
		sum += uint64(atomic.LoadUint32((*uint32)(&t.shared.budget)))
	}
	return sum
}

func (workerThreads) AsleepInTasks() (count int) {
	for _, id := range threads.inTasks() {
		if process.Asleep(id) {
			count++
		}
	}
	return count
}

func (workerThreads) Nap(w *sched.Worker, d time.Duration) {
	C.worker_nap(w.Thread.(*thread).shared, C.int64_t(d))
}

// goSchedule is called by a worker that has just woken, has no job left or has ended a turn.
//
//export goSchedule
func goSchedule(shared *C.struct_thread) C.int {
	defer process.Guard()
	t := threadFor(shared)
	w := t.sched
	if t.unregister == nil {
		t.unregister = w.Register()
	}
	t.endExtraWorkers()
	if stacks.postponedCount.Load() > 0 {
		stacks.takeBack(t, 0)
	}
	if t.onReserve.Load() {
		if t.onReserve.Store(false); shared.budget != 0 && t.Length() == 0 && stacks.tryReserve(t, true) {
			return C.WORKER_RUN
		}
	}
	var outcome sched.Outcome
	if shared.budget == 0 {
		t.adaptTurn()
		outcome = w.TakeTurn()
	} else {
		outcome = w.Work()
	}
	shared.budget = C.uint32_t(t.turn)
	if outcome == sched.Stolen {
		return C.WORKER_RUN
	}
	stacks.takeBack(t, 0)
	t.turn = shortestTurn
	kept := w.Leave(outcome)
	if stacks.tryReserveIfIdle(t); kept {
		return C.WORKER_SLEEP
	}
	t.unregister()
	return C.WORKER_END
}

func (t *thread) adaptTurn() {
	length := t.Length()
	if length < t.lastLength || length == 0 {
		t.turn = max(t.turn/2, shortestTurn)
	} else {
		t.turn = min(t.turn*2, longestTurn)
	}
	t.lastLength = length
}

//export goBeginBlock
func goBeginBlock(shared *C.struct_thread) {
	defer process.Guard()
	t := threadFor(shared)
	stacks.takeBack(t, 0)
	t.sched.BeginBlock()
	stacks.tryReserveIfIdle(t)
}

//export goEndBlock
func goEndBlock(shared *C.struct_thread) {
	defer process.Guard()
	threadFor(shared).sched.EndBlock()
}

//export goAddWorkers
func goAddWorkers(n C.int) {
	defer process.Guard()
	pool.Load().AddWorkers(int(n))
}
