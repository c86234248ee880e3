// Package object holds the tokens, values and groups of lowered programs: their
// handles, reference counts and waiters. Each operation is a few instructions, far
// less than a call from C into Go, so they are in C. Go sees an object through [Watch].
package object

// #cgo CFLAGS: -D_GNU_SOURCE -Wall -Dcrosscall2=boundary_enter_go
// #include "internal.h"
import "C"

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/abi/process"
)

// Handle is what C has in place of an AsyncToken, AsyncValue or AsyncGroup pointer.
type Handle uint64

// Slot returns a number that no other live object has, and that a later one may reuse.
func (h Handle) Slot() uint64 { return uint64(h & C.INDEX_MASK) }

// ErrFailed is all that an object can say of its failure.
var ErrFailed = errors.New("an async token failed")

// slot is Go's view of struct slot.
type slot struct {
	word atomic.Uint64
	_    uint64
	// These are the payload of a group's later slots.
	count atomic.Uint64
	size  uint64
}

var _ [C.sizeof_struct_slot]byte = [unsafe.Sizeof(slot{})]byte{}

func slotCount() uint64 { return atomic.LoadUint64((*uint64)(&C.slot_count)) }

func slotAt(index uint64) *slot {
	chunk := (*[C.CHUNK_SLOTS]slot)(unsafe.Pointer(C.slot_chunks[index/C.CHUNK_SLOTS]))
	return &chunk[index%C.CHUNK_SLOTS]
}

// NewToken returns a pending token. It has one reference for [Handle.Complete] to
// drop, and one for the caller.
func NewToken() Handle { return Handle(C.object_create_token()) }

// Complete makes a token ready. It does not block.
func (h Handle) Complete(failed bool) { C.object_complete(C.async_handle(h), C.bool(failed)) }

// watched has the *async.Token of each Handle whose completion Go waits to hear of.
var watched sync.Map

// Watch returns something that completes with h. A stale handle has failed. It takes
// no reference.
func Watch(h Handle) async.Awaitable { return watch(h) }

// Notify is [async.Notify] for h, and so makes no trip through a worker.
func Notify(h Handle, f func(error)) { async.Notify(watch(h).Token, f) }

func watch(h Handle) watcher {
	entry, before := watched.LoadOrStore(h, async.NewToken())
	if !before {
		if state := C.object_watch(C.async_handle(h)); state != 0 {
			tell(h, state&C.OBJECT_FAILED != 0)
		}
	}
	return watcher{entry.(*async.Token), h}
}

type watcher struct {
	*async.Token
	handle Handle
}

// Poll is ready as soon as any thread can have seen the completion. Go hears of it a
// moment later, in the completing thread's next step, so the loop is short.
func (w watcher) Poll() (ready bool, err error) {
	for {
		done := w.handle.done()
		if ready, err = w.Token.Poll(); ready || !done {
			return ready, err
		}
		runtime.Gosched()
	}
}

func (h Handle) done() bool {
	if h.Slot() >= slotCount() {
		return true
	}
	word := slotAt(h.Slot()).word.Load()
	return word&C.OBJECT_DONE != 0 || (word^uint64(h))>>C.GENERATION_SHIFT != 0
}

func tell(h Handle, failed bool) {
	var err error
	if failed {
		err = ErrFailed
	}
	entry, _ := watched.LoadAndDelete(h)
	entry.(*async.Token).Complete(err)
}

//export goObjectDone
func goObjectDone(h C.async_handle, failed C.bool) {
	defer process.Guard()
	tell(Handle(h), bool(failed))
}
