package task

// #include "async.h"
import "C"

import (
	"runtime/cgo"
	"unsafe"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/future"
	"github.com/cuasync/cuasync/internal/sched"
	"github.com/cuasync/cuasync/internal/trace"
)

// continuation is what a request wants done: see resume_group in async.h.
type continuation struct {
	resume   unsafe.Pointer
	argument uintptr
}

func (c continuation) isFrame() bool {
	return c.resume != unsafe.Pointer(&C.resume_group) && c.resume != unsafe.Pointer(&C.resume_go)
}

func (c continuation) job(order uint64) sched.Job {
	return sched.Job{Runner: frameRunner{c.resume}, Arg: c.argument, Order: order}
}

// clerk carries out requests. Each mailbox has one, for its author's use.
// Requests from different mailboxes may be served in any order.
type clerk struct {
	home    uintptr // the struct mailbox that takes the slots freed here
	track   trace.Track
	waiters waiterCache

	// Released jobs go to worker if that is set, and else to jobs.
	worker *sched.Worker
	order  uint64
	jobs   []sched.Job
	// Go's tokens are completed once no mailbox is locked.
	wakeups []wakeup
}

type wakeup struct {
	token  *async.Token
	failed bool
}

func (c *clerk) serve(kind uint64, r *C.struct_request) {
	h := Handle(r.object)
	then := continuation{r.resume, uintptr(r.argument)}
	switch kind {
	case C.REQUEST_RUN:
		c.release(h, then, false)
	case C.REQUEST_AWAIT:
		c.await(h, then)
	case C.REQUEST_COMPLETE:
		c.complete(h)
	}
}

func (c *clerk) await(h Handle, then continuation) {
	o := h.object()
	w := c.waiters.get()
	w.Item = then
	if o.waiters.Subscribe(w) != future.Pending {
		c.waiters.put(w)
		c.release(h, then, o.failed())
	}
	c.unpin(h, o)
}

func (c *clerk) complete(h Handle) {
	if trace.On() {
		origins.set(h, c.track.Mark("complete"))
	}
	o := h.object()
	failed := o.failed()
	w, _ := o.waiters.Settle(future.Outcome(failed))
	var rest *waiter
	for end, released := &rest, 0; w != nil; released++ {
		next, then := w.Next, w.Item
		if released >= crowdSize && then.isFrame() && !trace.On() {
			*end, end, w.Next = w, &w.Next, nil
		} else {
			c.waiters.put(w)
			c.release(h, then, failed)
		}
		w = next
	}
	if rest != nil {
		c.queue(crowd{rest, c.order + 1}.job())
	}
	c.unpin(h, o)
}

// crowd is a job that releases a long list of frames, crowdSize at a time.
// Queueing a million at once would need more memory than they take suspended.
type crowd struct {
	first *waiter
	order uint64
}

const crowdSize = 256

func (rest crowd) job() sched.Job { return sched.Job{Runner: rest, Order: rest.order} }

func (rest crowd) Run(w *sched.Worker, _ uintptr) {
	c := &mailboxOf(w).clerk
	for n := 0; n < crowdSize && rest.first != nil; n++ {
		first := rest.first
		rest.first = first.Next
		w.Ready(first.Item.job(rest.order))
		c.waiters.put(first)
	}
	if rest.first != nil {
		rest.order++
		w.Ready(rest.job())
	}
}

// release acts on a continuation whose dependency, if it had one, is done.
func (c *clerk) release(dependency Handle, then continuation, failed bool) {
	switch then.resume {
	case unsafe.Pointer(&C.resume_group):
		if trace.On() {
			trace.Arrow(origins.get(dependency), c.track.Mark("join group"))
		}
		if C.group_count(C.async_handle(then.argument), 1, C.bool(failed)) {
			c.complete(Handle(then.argument))
		}
	case unsafe.Pointer(&C.resume_go):
		token := cgo.Handle(then.argument)
		c.wakeups = append(c.wakeups, wakeup{token.Value().(*async.Token), failed})
		token.Delete()
	default:
		job := then.job(c.order)
		if trace.On() {
			job.Runner = c.traced(job.Runner, dependency)
		}
		c.queue(job)
	}
}

func (c *clerk) queue(job sched.Job) {
	if c.worker != nil {
		c.worker.Ready(job)
	} else {
		c.jobs = append(c.jobs, job)
	}
}

func (c *clerk) unpin(h Handle, o *object) {
	if o.word.Add(^uint64(C.ONE_PIN-1))&(C.REF_MASK|C.PIN_MASK) == 0 {
		C.object_recycle_to(C.uintptr_t(c.home), C.async_handle(h))
	}
}

// frameRunner resumes LLVM coroutine frames. As a lone pointer it fits in an
// interface without an allocation.
type frameRunner struct{ resume unsafe.Pointer }

func (r frameRunner) Run(w *sched.Worker, frame uintptr) {
	C.resume_frame(C.uintptr_t(mailboxOf(w).clerk.home), C.uintptr_t(uintptr(r.resume)), C.uintptr_t(frame))
	own := mailboxOf(w) // It is another if the frame blocked.
	own.serve(&own.clerk, w)
}
