package task

// #include "async.h"
import "C"

import (
	"context"
	"errors"
	"runtime"
	"runtime/cgo"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/cuasync/cuasync/async"
)

// This file converts between C's tokens and Go's.

// ErrFailed is all that a C token can say of its failure.
var ErrFailed = errors.New("an async token failed")

func tokenError(failed bool) error {
	if failed {
		return ErrFailed
	}
	return nil
}

// imminentTokens counts the pending tokens that are worth a spinning worker.
var imminentTokens atomic.Int64

// NewToken returns a pending token with one reference for the C caller. complete
// must be called once, from any goroutine, and does not block. While an imminent
// token is pending a worker stays ready, as waking one takes about 10 µs.
func NewToken(imminent bool) (h Handle, complete func(error)) {
	token := C.host_token_create()
	if imminent {
		imminentTokens.Add(1)
	}
	return Handle(token), func(err error) {
		C.host_token_complete(token, err != nil)
		if imminent {
			imminentTokens.Add(-1)
		}
	}
}

// TokenFor returns a token that completes with a, and one reference for the C caller.
func TokenFor(a async.Awaitable) Handle {
	h, complete := NewToken(false)
	async.Notify(a, complete)
	return h
}

// hostToken is a C token as a stream's gate. Go hears of a completion a little after
// the call that made it, and a free that follows that call must know of it already.
type hostToken struct {
	async.Awaitable
	handle C.uint64_t
}

func (t hostToken) Poll() (ready bool, err error) {
	if ready, err = t.Awaitable.Poll(); ready {
		return true, err
	}
	switch C.gpu_peek_token(t.handle) {
	case C.TOKEN_SUCCEEDED:
		return true, nil
	case C.TOKEN_RECYCLED:
		// A clerk tells Go next, unless the program dropped the token too often to complete it.
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = t.Wait(ctx) // The outcome is read below.
		return t.Awaitable.Poll()
	default:
		return false, nil
	}
}

// Watch returns something that completes with h. A stale handle has failed.
func Watch(h Handle) async.Awaitable { return hostToken{watch(h), C.uint64_t(h)} }

func watch(h Handle) *async.Token {
	runtime.LockOSThread() // to serve the mailbox that the request went to
	defer runtime.UnlockOSThread()

	token := async.NewToken()
	argument := cgo.NewHandle(token)
	if state := C.object_await(C.async_handle(h), unsafe.Pointer(&C.resume_go), C.uintptr_t(argument)); state != 0 {
		argument.Delete()
		token.Complete(tokenError(state&C.OBJECT_FAILED != 0))
		return token
	}
	m := mailboxFor(C.mailbox_mine())
	m.serve(&m.clerk, nil)
	return token
}
