package abi

// #include "async.h"
import "C"

import (
	"errors"
	"runtime"
	"runtime/cgo"
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/async"
)

// This file converts between C's tokens and Go's.

// errTokenFailed is all that a C token can say of its failure.
var errTokenFailed = errors.New("an async token failed")

func tokenError(failed bool) error {
	if failed {
		return errTokenFailed
	}
	return nil
}

// imminentTokens counts the pending tokens that are worth a spinning worker.
var imminentTokens atomic.Int64

// newToken returns a pending token with one reference for the C caller. complete
// must be called once, from any goroutine, and does not block. While an imminent
// token is pending a worker stays ready, as waking one takes about 10 µs.
func newToken(imminent bool) (h tokenHandle, complete func(error)) {
	token := C.host_token_create()
	if imminent {
		imminentTokens.Add(1)
	}
	return tokenHandle(token), func(err error) {
		C.host_token_complete(token, err != nil)
		if imminent {
			imminentTokens.Add(-1)
		}
	}
}

// watchToken returns something that completes with h. A stale handle has failed.
func watchToken(h tokenHandle) async.Awaitable { return watch(h) }

func watch(h tokenHandle) *async.Token {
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
