package task

// #include "internal.h"
import "C"

import (
	"fmt"
	"runtime/cgo"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/abi/task/queue"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
)

// thread is Go's side of struct thread, and the sched.ForeignQueue of its queue.
type thread struct {
	*queue.Queue
	shared *C.struct_thread
	track  trace.Track
	// onReserve lets a worker take reserve stacks, while its queue has only jobs that come
	// from the one tried.
	onReserve atomic.Bool
	// These two are for watchHeldBack.
	lastHeldBack heldBack
	extraWorkers atomic.Int32

	_      [128]byte
	worker // zero for a host thread
	_      [128]byte
}

func threadFor(shared *C.struct_thread) *thread { return cgo.Handle(shared._go).Value().(*thread) }

func load(word *C.int64_t) int64 { return atomic.LoadInt64((*int64)(word)) }

func (t *thread) ProcessorTime() time.Duration {
	var used unix.Timespec
	if atomic.LoadInt32((*int32)(&t.shared.id)) != 0 {
		_ = unix.ClockGettime(atomic.LoadInt32((*int32)(&t.shared.clock)), &used) // It fails if the thread has just ended.
	}
	return time.Duration(used.Nano())
}

func (t *thread) Steal(w *sched.Worker, limit int) bool {
	if t.onReserve.Load() {
		limit = 1 // The jobs will be postponed, and must keep their order.
	}
	return bool(C.worker_steal(w.Thread.(*thread).shared, t.shared, C.int(limit)))
}

// threads has every record. None is freed, since a thief may be looking at its queue.
var threads threadList

type threadList struct {
	mu                  sync.Mutex
	all                 []*thread
	endedHosts, retired []*thread
}

func (l *threadList) unused(isWorker bool) *[]*thread {
	if isWorker {
		return &l.retired
	}
	return &l.endedHosts
}

func (l *threadList) take(isWorker bool) (t *thread) {
	l.mu.Lock()
	defer l.mu.Unlock()
	unused := l.unused(isWorker)
	if last := len(*unused) - 1; last >= 0 {
		t, *unused = (*unused)[last], (*unused)[:last]
		return t
	}
	t = &thread{shared: C.thread_new()}
	t.Queue = queue.At(unsafe.Pointer(&t.shared.queue))
	t.shared._go, t.shared.is_worker = C.uintptr_t(cgo.NewHandle(t)), C.bool(isWorker)
	l.all = append(l.all, t)
	if !isWorker {
		t.shared.queue.urgent = 1
		if trace.On() {
			t.track = trace.NewTrack(fmt.Sprint("thread ", len(l.all)))
		}
	}
	return t
}

func (l *threadList) list() []*thread {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.all
}

// inTasks returns the ids of the workers that are in a task's own code, and not in Go.
func (l *threadList) inTasks() (ids []int) {
	l.mu.Lock() // A thread takes this before it ends, so its thread-local variables stay valid.
	defer l.mu.Unlock()
	for _, t := range l.all {
		id := atomic.LoadInt32((*int32)(&t.shared.id))
		if place := t.shared.thread_stack; id != 0 && place != nil && atomic.LoadPointer(place) != nil {
			ids = append(ids, int(id))
		}
	}
	return ids
}

// waitingTasks is exact while no task starts or stops waiting.
func (l *threadList) waitingTasks() (parked, suspended int64) {
	for _, t := range l.list() {
		parked += load(&t.shared.parked)
		suspended += load(&t.shared.suspended)
	}
	return parked, suspended
}

//export goNewHostThread
func goNewHostThread() *C.struct_thread {
	defer process.Guard()
	start()
	return threads.take(false).shared
}

//export goThreadEnds
func goThreadEnds(shared *C.struct_thread) {
	defer process.Guard()
	threads.mu.Lock()
	defer threads.mu.Unlock()
	shared.locks, shared.thread_stack = 0, nil
	unused := threads.unused(bool(shared.is_worker))
	*unused = append(*unused, threadFor(shared))
}

//export goListQueue
func goListQueue(shared *C.struct_thread) {
	defer process.Guard()
	pool.Load().List(threadFor(shared))
}

//export goWake
func goWake() {
	defer process.Guard()
	pool.Load().Wake()
}
