//go:build cgo

package task

import (
	"sync/atomic"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/abi/object"
)

// This file makes C tokens that Go code completes.

// imminentTokens counts the pending tokens that are worth a spinning worker.
var imminentTokens atomic.Int64

// NewToken returns a pending token with one reference for the C caller. complete
// must be called once, from any goroutine, and does not block. While an imminent
// token is pending a worker stays ready, as waking one takes about 10 µs.
func NewToken(imminent bool) (h object.Handle, complete func(error)) {
	start()
	h = object.NewToken()
	if imminent {
		imminentTokens.Add(1)
	}
	return h, func(err error) {
		h.Complete(err != nil)
		if imminent {
			imminentTokens.Add(-1)
		}
	}
}

// TokenFor returns a token that completes with a, and one reference for the C caller.
func TokenFor(a async.Awaitable) object.Handle {
	h, complete := NewToken(false)
	async.Notify(a, complete)
	return h
}
