package gpu

// #include "gpu.h"
import "C"

import (
	"sync"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/abi/object"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/abi/task"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/trace"
)

// streamTokens has the *device.Event of each pending object.Handle that stands for
// one, so that a stream can wait for it on the device.
var streamTokens sync.Map

//export goStreamToken
func goStreamToken(stream C.gpu_handle, result *C.uint64_t) C.uint64_t {
	defer process.Guard()
	var e *device.Event
	var err error
	if refuseCapture(stream, "make a token") {
		err = driver.ErrStreamCaptureUnsupported
	} else {
		var room C.uint64_t
		if e, room, err = tryPositionOf(stream); room != noWait {
			return room
		}
		succeeded(err)
	}
	if e == nil {
		token, complete := task.NewToken(false)
		complete(err)
		*result = C.uint64_t(token)
	} else {
		*result = C.uint64_t(TokenFor(e))
	}
	return noWait
}

// TokenFor returns a token that completes with e, and one reference for the C caller.
func TokenFor(e *device.Event) object.Handle {
	token, complete := task.NewToken(gpus().OnGPU())
	streamTokens.Store(token, e)
	e.Notify(func(err error) {
		delivered(err)
		if trace.On() {
			task.SetOrigin(token, e.Origin())
		}
		complete(err)
		streamTokens.Delete(token)
	})
	return token
}

//export goStreamWaitToken
func goStreamWaitToken(stream C.gpu_handle, token C.uint64_t) {
	defer process.Guard()
	if refuseCapture(stream, "wait for a token") {
		return
	}
	var dep async.Awaitable
	if e := EventOf(object.Handle(token)); e != nil {
		dep = e
	} else {
		dep = object.Watch(object.Handle(token))
	}
	onStream(stream, func(s *device.Stream) error { return s.After(dep) })
}
