package task

// #include "async.h"
// #include "../process/process.h"
import "C"

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/settings"
	"github.com/cuasync/cuasync/internal/trace"
)

// office is the pool that resumes C frames, and the sched.Source that feeds it.
type office struct {
	pool    *sched.Pool
	size    int
	sweeper *clerk
	guests  guestList
	workers roster
	threads atomic.Int32 // guests so far, for their names
}

// spareProcessors is how many Go processors there are beyond the workers. A worker
// that runs short tasks never gives up its own, and guests, the sweep and device
// pollers would each wait 10 ms for a preemption.
const spareProcessors = 4

var (
	tasks        func() *office
	tasksStarted atomic.Bool
)

func init() { tasks = sync.OnceValue(openOffice) }

func openOffice() *office {
	process.ContinuesOnError()
	cores := runtime.GOMAXPROCS(0)
	size, err := settings.Workers(cores)
	if err != nil {
		process.Fatal(err)
	}
	runtime.GOMAXPROCS(max(cores, size) + spareProcessors)
	debug.SetMaxThreads(4 * maxReplacedWorkers)
	C.async_tracing = C.bool(trace.On())
	C.guests_spin = C.bool(cores > 1 && !trace.On())

	o := &office{size: size}
	demand := (*atomic.Int64)(unsafe.Pointer(&C.worker_demand.word))
	o.pool = sched.New(sched.Config{Workers: size, Cores: cores, Source: o, Demand: demand, MaxReplaced: maxReplacedWorkers})
	o.sweeper = &newMailbox(o.pool, false).clerk
	process.OnReport(reportObjects)
	tasksStarted.Store(true)
	C.drain_at_exit()
	return o
}

func (o *office) Attach(w *sched.Worker) {
	m := o.workers.lend(w, o.pool)
	m.clerk.track = w.Track
	w.Local = unsafe.Pointer(m)
}

func (o *office) Detach(w *sched.Worker) {
	m := mailboxOf(w)
	m.serve(&m.clerk, w)
	o.workers.takeBack(m)
}

func (o *office) Pending() bool {
	return slices.ContainsFunc(o.guests.list(), (*mailbox).waiting) || slices.ContainsFunc(o.workers.list(), (*mailbox).holdsFrame)
}

func (o *office) Collect(w *sched.Worker, reach sched.Reach) (found bool) {
	if trace.On() {
		return false // Authors serve their own requests.
	}
	c := &mailboxOf(w).clerk
	for _, m := range o.guests.list() {
		if (reach > sched.Urgent || m.urgent().Load() != 0) && m.waiting() && m.tryServe(c, w) {
			found = true
		}
	}
	if reach < sched.Overdue {
		return found
	}
	for _, m := range o.workers.list() {
		if !m.waiting() {
			continue
		}
		found = true
		if mark := m.head().Load() + 1; m.noticed.Swap(mark) == mark {
			m.tryServe(c, w)
		}
	}
	return found
}

func (o *office) Sweep() bool {
	o.guests.prune()
	return o.serveAll(o.sweeper)
}

func (o *office) serveAll(c *clerk) (found bool) {
	if trace.On() {
		return false
	}
	for _, m := range slices.Concat(o.guests.list(), o.workers.list()) {
		found = found || m.waiting()
		m.serve(c, nil)
	}
	return found
}

func (*office) Expecting() bool            { return imminentTokens.Load() > 0 }
func (*office) Yield()                     { yieldThread() }
func (*office) Move()                      { moveThread() }
func (*office) Park(word *atomic.Uint32)   { parkThread(word) }
func (*office) Unpark(word *atomic.Uint32) { unparkThread(word) }

//export goNewGuest
func goNewGuest() *C.struct_mailbox {
	defer process.Guard()
	o := tasks()
	m := newMailbox(o.pool, true)
	if trace.On() {
		m.clerk.track = trace.NewTrack(fmt.Sprint("thread ", o.threads.Add(1)))
	}
	return m.shared
}

//export goWake
func goWake() {
	defer process.Guard()
	tasks().pool.Wake()
}

//export goServe
func goServe(shared *C.struct_mailbox) {
	defer process.Guard()
	m := mailboxFor(shared)
	m.serve(&m.clerk, nil)
}

//export goServeAll
func goServeAll(shared *C.struct_mailbox) {
	defer process.Guard()
	tasks().serveAll(&mailboxFor(shared).clerk)
}

//export goWorkerCount
func goWorkerCount() C.int64_t {
	defer process.Guard()
	return C.int64_t(tasks().size)
}
