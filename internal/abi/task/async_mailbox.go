package task

// #include "async.h"
import "C"

import (
	"runtime/cgo"
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/internal/sched"
)

// mailbox is the serving side of struct mailbox in async.h.
type mailbox struct {
	shared *C.struct_mailbox
	pool   *sched.Pool
	// firstOrder plus a request's position is the Order of its jobs.
	firstOrder uint64
	_          [128]byte

	// noticed is the head, plus one, at which a searcher last saw requests waiting.
	noticed atomic.Uint64
	// prunedAt is a guest's head when its list was last pruned.
	prunedAt uint64
	_        [128]byte

	author *sched.Worker // nil for a guest, and while not lent
	clerk  clerk
	_      [128]byte
}

// The order of jobs imitates a sequential run, in which no task awaits a later one.
// One author's jobs go as posted. A worker that woke later is probably running what
// an earlier one awaits, so its jobs go first, and those of guests last.
const guestOrder = 1 << 63

func workerOrder(wakings uint32) uint64 { return guestOrder - uint64(wakings%(1<<30)+1)<<32 }

// nextOrder and setNextOrder are for the author.
func (m *mailbox) nextOrder() uint64         { return m.firstOrder + uint64(m.shared.tail) }
func (m *mailbox) setNextOrder(order uint64) { m.firstOrder = order - uint64(m.shared.tail) }

func newMailbox(pool *sched.Pool, guest bool) *mailbox {
	m := &mailbox{shared: C.mailbox_new(), pool: pool, firstOrder: guestOrder}
	m.shared._go = C.uintptr_t(cgo.NewHandle(m))
	m.shared.guest = C.bool(guest)
	m.clerk.home = uintptr(unsafe.Pointer(m.shared))
	return m
}

func mailboxFor(shared *C.struct_mailbox) *mailbox {
	return cgo.Handle(shared._go).Value().(*mailbox)
}

func mailboxOf(w *sched.Worker) *mailbox { return (*mailbox)(w.Local) }

func (m *mailbox) head() *atomic.Uint64   { return (*atomic.Uint64)(unsafe.Pointer(&m.shared.head)) }
func (m *mailbox) listed() *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&m.shared.listed)) }
func (m *mailbox) urgent() *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&m.shared.urgent)) }

const locked = 1

// request returns the request at a position, or nil if it has not been posted.
func (m *mailbox) request(position uint64) (r *C.struct_request, kind uint64) {
	r = &m.shared.ring[position%C.RING_REQUESTS]
	stamp := atomic.LoadUint64((*uint64)(&r.stamp))
	if stamp>>C.REQUEST_BITS <= position {
		return nil, 0
	}
	return r, stamp & (1<<C.REQUEST_BITS - 1)
}

// waiting reports whether some request has not been carried out to its end.
func (m *mailbox) waiting() bool {
	r, _ := m.request(m.head().Load() / 2)
	return r != nil
}

// holdsFrame reports whether the oldest request is a frame to run.
func (m *mailbox) holdsFrame() bool {
	r, kind := m.request(m.head().Load() / 2)
	return r != nil && kind == C.REQUEST_RUN
}

// serve has c carry out everything posted so far. The jobs go to w, or if that is
// nil to the pool.
func (m *mailbox) serve(c *clerk, w *sched.Worker) {
	for m.waiting() && !m.tryServe(c, w) {
		yieldThread()
	}
}

// tryServe is serve, but gives up if another clerk is or has just been at the
// mailbox. It locks only to serve a request, which picked_up in C relies on.
func (m *mailbox) tryServe(c *clerk, w *sched.Worker) bool {
	head := m.head().Load()
	if r, _ := m.request(head / 2); r == nil || head&locked != 0 || !m.head().CompareAndSwap(head, head|locked) {
		return false
	}
	c.worker = w
	position := head / 2
	for r, kind := m.request(position); r != nil; r, kind = m.request(position) {
		c.order = m.firstOrder + position
		c.serve(kind, r)
		position++
	}
	if len(c.jobs) > 0 {
		// Before unlocking, so that a drain finds them in one place or the other.
		m.pool.Submit(c.jobs...)
		if c.jobs = c.jobs[:0]; cap(c.jobs) > 2*C.RING_REQUESTS {
			c.jobs = nil
		}
	}
	m.head().Store(position * 2)
	if len(c.wakeups) > 0 {
		c.wake()
	}
	return true
}

func (c *clerk) wake() {
	wakeups := c.wakeups
	c.wakeups = nil
	for _, w := range wakeups {
		w.token.Complete(tokenError(w.failed))
	}
}
