// Package task runs the tasks of lowered programs on coro's default pool.
//
// Starting, resuming and parking a task each take less time than a call from C into Go,
// so C does them, on a queue that each thread has. Go decides the rest: when a worker
// starts and sleeps, whom it steals from, and which stack it gets. A worker is a thread
// that C made, so a crash or a signal in a task acts as it would in any C program.
//
// A job is an entry in a queue. A step is one run of a task, from where it starts or goes on
// to where it ends or waits. A task that waits is suspended if its coroutine has returned, and
// parked if it is in the middle of a call and so keeps its stack.
//
// Start reading at api.c, which has the exported functions, and worker.c, a worker's loop.
package task

// #cgo CFLAGS: -D_GNU_SOURCE -Wall -Dcrosscall2=boundary_enter_go
// #include "internal.h"
import "C"

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/coro"
	"github.com/cuasync/cuasync/internal/abi/object"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/settings"
	"github.com/cuasync/cuasync/internal/trace"
)

func init() {
	sched.LinkedThreads = workerThreads{}
	C.set_tracing(C.bool(trace.On()))
}

// pool is the scheduler of coro's default pool, once that has been made.
var pool atomic.Pointer[sched.Pool]

// spareProcessors is how many Go processors there are beyond the workers. A worker that
// has been in Go keeps its processor for up to 10 ms, and host threads and device pollers
// would have to wait for one.
const spareProcessors = 4

var processors struct {
	sync.Mutex
	workers int // how many they are enough for
}

// provideProcessors raises Go's processors as workers are made, and not before: Go's collector
// starts a thread for every few. Each change stops all goroutines, hence the doubling.
func provideProcessors(workers int) {
	processors.Lock()
	defer processors.Unlock()
	if workers > processors.workers {
		processors.workers = max(workers, min(2*processors.workers, settings.MaxWorkers))
		sched.SetProcessors(processors.workers + spareProcessors)
	}
}

// start prepares for the first task, and returns the number of workers.
var start = sync.OnceValue(func() int {
	process.ContinuesOnError() // A bad setting is reported now, not at the first error.
	p, err := coro.Default()
	if err != nil {
		process.Fatal(errors.Unwrap(err)) // without the name of package coro
	}
	provideProcessors(sched.Cores())
	C.hosts_spin = sched.Cores() > 1
	process.OnReport(report)
	go process.DemoteMonitor()
	C.drain_at_exit()
	return p.Workers()
})

func report(w io.Writer, leaks bool) {
	object.Report(w, leaks)
	if leaks {
		return
	}
	if parked, suspended := threads.waitingTasks(); parked+suspended > 0 {
		fmt.Fprintf(w, "  tasks that wait: %d\n", parked+suspended)
	}
	if a := activity(); a.Awake+a.Blocked > 0 {
		fmt.Fprintf(w, "  workers in use: %d\n", a.Awake+a.Blocked)
	}
	if n := stacks.postponedCount.Load(); n > 0 {
		fmt.Fprintf(w, "  tasks that cannot start until a stack is free: %d\n", n)
	}
}

// Running reports whether a task has made the present call into Go.
func Running() bool {
	t := C.thread_current()
	return t != nil && t.stack != nil
}

//export goStart
func goStart() {
	defer process.Guard()
	start()
}

//export goWorkerCount
func goWorkerCount() C.int64_t {
	defer process.Guard()
	return C.int64_t(start())
}
