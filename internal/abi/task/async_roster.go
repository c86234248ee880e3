package task

// #include "async.h"
import "C"

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/sched"
)

// This file keeps track of which mailboxes may hold requests.

// scanned is a list of mailboxes that is read without a lock.
type scanned struct {
	mailboxes atomic.Pointer[[]*mailbox]
	_         [128]byte
}

func (s *scanned) list() []*mailbox {
	if list := s.mailboxes.Load(); list != nil {
		return *list
	}
	return nil
}

func (s *scanned) publish(list []*mailbox) { s.mailboxes.Store(&list) }

// guestList has the mailboxes of the guests that have posted lately. Searchers
// scan it all the time, so threads that are idle or gone must leave it.
//
// No request is overlooked, as each side writes before it reads: a guest posts and
// then checks that it is listed, and prune clears that flag and then looks for requests.
type guestList struct {
	scanned
	mu sync.Mutex
}

// fewGuests is how many mailboxes are cheaper to scan than to list again.
const fewGuests = 8

func (g *guestList) add(m *mailbox) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m.listed().Swap(1) == 0 {
		g.publish(append(g.list(), m))
	}
}

// prune removes the mailboxes that have been empty since it last ran.
func (g *guestList) prune() {
	if len(g.list()) <= fewGuests {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.publish(slices.DeleteFunc(slices.Clone(g.list()), func(m *mailbox) bool {
		if head := m.head().Load(); head != m.prunedAt {
			m.prunedAt = head
			return false
		}
		if m.listed().Store(0); m.waiting() {
			m.listed().Store(1)
			return false
		}
		return true
	}))
}

//export goListGuest
func goListGuest(shared *C.struct_mailbox) {
	defer process.Guard()
	tasks().guests.add(mailboxFor(shared))
}

// roster lends mailboxes to workers, lowest first, so that those in use stay near
// the front and a scan is short.
type roster struct {
	scanned // a prefix of all, with every mailbox in use
	mu      sync.Mutex
	all     []*mailbox
	lent    uint32
}

func (r *roster) lend(w *sched.Worker, pool *sched.Pool) *mailbox {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.all, func(m *mailbox) bool { return m.author == nil })
	if i < 0 {
		i, r.all = len(r.all), append(r.all, newMailbox(pool, false))
	}
	r.all[i].author = w
	r.lent++
	r.all[i].setNextOrder(workerOrder(r.lent))
	if i >= len(r.list()) {
		r.publish(r.all[:i+1])
	}
	return r.all[i]
}

// takeBack needs an empty mailbox.
func (r *roster) takeBack(m *mailbox) {
	r.mu.Lock()
	defer r.mu.Unlock()
	m.author = nil
	n := len(r.list())
	for n > 0 && r.all[n-1].author == nil {
		n--
	}
	r.publish(r.all[:n])
}
