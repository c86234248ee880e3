package gpu

// #include "gpu.h"
import "C"

import (
	"context"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/abi/task"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/trace"
)

// A task cannot be parked while a call into Go is on its stack. So a function that has to
// wait for a device returns a token in place of its result. C waits for that, and calls
// again: see WAIT_WHILE in gpu.h. A host thread just blocks here.

// noWait is what such a function returns when it has done its work.
const noWait C.uint64_t = 0

// await waits for something now, if that is brief or the caller is no task. Otherwise it
// returns a token for it. Whatever is tried next finds out about a failure.
func await(wait async.Awaitable) C.uint64_t {
	e, isEvent := wait.(*device.Event)
	switch {
	case wait == nil:
		return noWait
	case !task.Running():
		blockOn(wait)
		return noWait
	case !isEvent:
		return C.uint64_t(task.TokenFor(wait))
	case e.Spin():
		return noWait
	}
	token, complete := task.NewToken(gpus().OnGPU())
	e.Notify(complete)
	return C.uint64_t(token)
}

// blockOn holds up a host thread, and shows that in the trace.
func blockOn(wait async.Awaitable) {
	start := trace.Now()
	_ = wait.Wait(context.Background())
	if !trace.On() {
		return
	}
	from := trace.Point{Name: "the device's earlier work"}
	if e, ok := wait.(*device.Event); ok {
		from = e.Origin()
	}
	task.TraceWait("blocked", start, from)
}

// retry calls try until that has nothing to wait for, or a task must park.
func retry(try func() async.Awaitable) C.uint64_t {
	for wait := try(); wait != nil; wait = try() {
		if token := await(wait); token != noWait {
			return token
		}
	}
	return noWait
}

// tryOnStream adds work to a handle's stream by a Try form, and reports its error.
func tryOnStream(h C.gpu_handle, try func(*device.Stream) (async.Awaitable, error)) C.uint64_t {
	return retry(func() (wait async.Awaitable) {
		onStream(h, func(s *device.Stream) (err error) {
			wait, err = try(s)
			return err
		})
		return wait
	})
}
