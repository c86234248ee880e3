package abi

// #include "gpu.h"
import "C"

import (
	"context"
	"sync"
	"time"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/trace"
)

// streamTokens has the *device.Event of each pending tokenHandle that stands for
// one, so that a stream can wait for it on the device.
var streamTokens sync.Map

//export goStreamToken
func goStreamToken(stream C.gpu_handle) C.uint64_t {
	defer guard()
	token, complete := newToken(gpus().OnGPU())
	e, err := positionOf(stream)
	if !succeeded(err) || e == nil {
		complete(err)
		return C.uint64_t(token)
	}
	streamTokens.Store(token, e)
	e.Notify(func(err error) {
		delivered(err)
		if trace.On() {
			origins.set(token, e.Origin())
		}
		complete(err)
		streamTokens.Delete(token)
	})
	return C.uint64_t(token)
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

//export goStreamWaitToken
func goStreamWaitToken(stream C.gpu_handle, token C.uint64_t) {
	defer guard()
	var dep async.Awaitable
	if e, ok := streamTokens.Load(tokenHandle(token)); ok {
		dep = e.(*device.Event)
	} else {
		dep = hostToken{watchToken(tokenHandle(token)), token}
	}
	onStream(stream, func(s *device.Stream) error { return s.After(dep) })
}
