package gpu

// #include "gpu.h"
import "C"

import (
	"sync"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/abi/task"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/trace"
)

// streamTokens has the *device.Event of each pending task.Handle that stands for
// one, so that a stream can wait for it on the device.
var streamTokens sync.Map

//export goStreamToken
func goStreamToken(stream C.gpu_handle) C.uint64_t {
	defer process.Guard()
	token, complete := task.NewToken(gpus().OnGPU())
	e, err := positionOf(stream)
	if !succeeded(err) || e == nil {
		complete(err)
		return C.uint64_t(token)
	}
	streamTokens.Store(token, e)
	e.Notify(func(err error) {
		delivered(err)
		if trace.On() {
			task.SetOrigin(token, e.Origin())
		}
		complete(err)
		streamTokens.Delete(token)
	})
	return C.uint64_t(token)
}

//export goStreamWaitToken
func goStreamWaitToken(stream C.gpu_handle, token C.uint64_t) {
	defer process.Guard()
	var dep async.Awaitable
	if e, ok := streamTokens.Load(task.Handle(token)); ok {
		dep = e.(*device.Event)
	} else {
		dep = task.Watch(task.Handle(token))
	}
	onStream(stream, func(s *device.Stream) error { return s.After(dep) })
}
