// Package future is the state machine behind every token, value and group of
// package async.
//
// A Cell is one word:
//
//	nil or a list of waiters   pending; may become either of the others
//	&succeeded, &failed        completed; final
//
// A waiter is either refused, because the cell has completed, or handed to the one
// caller whose Complete succeeds. The package runs no callback itself, so nothing
// can nest or run under a lock here.
package future

import (
	"sync/atomic"
	"unsafe"
)

// State is how far a Cell has come.
type State uint8

// The states of a Cell.
const (
	Pending State = iota
	Succeeded
	Failed
)

// Outcome returns Failed or Succeeded.
func Outcome(failed bool) State {
	if failed {
		return Failed
	}
	return Succeeded
}

// marks gives each completed state an address that no waiter can have.
var marks [Failed + 1]byte

func stateOf(head unsafe.Pointer) State {
	switch head {
	case unsafe.Pointer(&marks[Succeeded]):
		return Succeeded
	case unsafe.Pointer(&marks[Failed]):
		return Failed
	default:
		return Pending
	}
}

// Waiter is a list node that its owner provides, so subscribing allocates nothing.
type Waiter[T any] struct {
	Next *Waiter[T]
	Item T
}

// Cell completes once. The zero Cell is pending. It is safe for concurrent use, and
// must not be copied.
type Cell[T any] struct {
	head unsafe.Pointer
}

// State returns the present state.
func (c *Cell[T]) State() State { return stateOf(atomic.LoadPointer(&c.head)) }

// Subscribe adds w and returns Pending, or else returns the completed state and
// leaves w with the caller.
func (c *Cell[T]) Subscribe(w *Waiter[T]) State {
	for {
		head := atomic.LoadPointer(&c.head)
		if state := stateOf(head); state != Pending {
			return state
		}
		w.Next = (*Waiter[T])(head)
		if atomic.CompareAndSwapPointer(&c.head, head, unsafe.Pointer(w)) {
			return Pending
		}
	}
}

// Complete makes the state final and returns the waiters, oldest first. It
// reports false, and changes nothing, if the cell had completed before.
func (c *Cell[T]) Complete(state State) (waiters *Waiter[T], ok bool) {
	for {
		head := atomic.LoadPointer(&c.head)
		if stateOf(head) != Pending {
			return nil, false
		}
		if atomic.CompareAndSwapPointer(&c.head, head, unsafe.Pointer(&marks[state])) {
			return reverse((*Waiter[T])(head)), true
		}
	}
}

// SucceedUnwatched is Complete(Succeeded) for a cell without waiters, small enough to
// inline. It reports false, and changes nothing, for any other.
func (c *Cell[T]) SucceedUnwatched() bool {
	return atomic.CompareAndSwapPointer(&c.head, nil, unsafe.Pointer(&marks[Succeeded]))
}

func reverse[T any](w *Waiter[T]) (reversed *Waiter[T]) {
	for w != nil {
		w.Next, reversed, w = reversed, w, w.Next
	}
	return reversed
}
