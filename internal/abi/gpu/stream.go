package gpu

// #include "gpu.h"
import "C"

import (
	"context"
	"sync"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/abi/object"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/abi/task"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/trace"
)

// access says what a call needs of a handle's stream.
type access uint8

const (
	toRead    access = iota // Nothing, if it has no work.
	toAdd                   // The stream, made if need be.
	toReplace               // A new one, as when an event is recorded.
)

// useStream calls use with the stream behind a handle of any kind.
func useStream(h gpuHandle, a access, use func(*device.Stream) error) (err error) {
	if h.ofHost() {
		return visitHostStream(h, use)
	}
	var found *entry
	if h = h.withoutDriver(); a == toRead {
		found, err = findEntry(h)
	} else {
		found, err = openEntry(h, a == toReplace)
	}
	if found == nil {
		return err
	}
	defer found.release()
	return use(found.Stream)
}

// onStream adds work to a handle's stream, and reports its error.
func onStream(h C.gpu_handle, work func(*device.Stream) error) {
	if !captureWork(h, work) {
		submitted(useStream(gpuHandle(h), toAdd, work))
	}
}

// positionOf returns an event for a handle's work so far, or nil if it has none. It blocks
// if that event needs room in a full queue.
func positionOf(h C.gpu_handle) (e *device.Event, err error) {
	err = useStream(gpuHandle(h), toRead, func(s *device.Stream) error {
		e = s.Record()
		return nil
	})
	return e, err
}

// tryPositionOf is positionOf that may return a token to wait for instead.
func tryPositionOf(h C.gpu_handle) (e *device.Event, token C.uint64_t, err error) {
	token = retry(func() (wait async.Awaitable) {
		err = useStream(gpuHandle(h), toRead, func(s *device.Stream) error {
			e, wait = s.TryRecord()
			return nil
		})
		return wait
	})
	return e, token, err
}

// goSynchronize returns a token to wait for, if any. If it sets last, that token ends the
// wait, and goSynchronized must follow if the token fails or a trace is being written.
//
//export goSynchronize
func goSynchronize(h C.gpu_handle, last, traced *C.bool) C.uint64_t {
	defer process.Guard()
	if refuseCapture(h, "synchronize") {
		return noWait
	}
	parks := task.Running()
	if !parks && !trace.On() { // The driver's own wait is the fastest, but has no origin for an arrow.
		var outcome error
		if succeeded(useStream(gpuHandle(h), toRead, func(s *device.Stream) error {
			outcome = s.Synchronize(context.Background())
			return nil
		})) {
			awaited(outcome)
		}
		return noWait
	}
	var w synchronization
	if trace.On() {
		w.start = trace.Now()
	}
	end, token, err := tryPositionOf(h)
	if !succeeded(err) || end == nil {
		return token
	}
	if w.end = end; !parks || end.Spin() {
		w.finish()
		return noWait
	}
	*last, *traced = true, C.bool(trace.On())
	return w.token()
}

// synchronization is a wait for a stream.
type synchronization struct {
	start trace.Time
	end   *device.Event
}

// synchronizations has the synchronization of each object.Handle that C will ask about.
var synchronizations sync.Map

func (w synchronization) token() C.uint64_t {
	token, complete := task.NewToken(gpus().OnGPU())
	w.end.Notify(func(err error) {
		if err != nil || trace.On() {
			synchronizations.Store(token, w)
		}
		complete(err)
	})
	return C.uint64_t(token)
}

func (w synchronization) finish() {
	err := w.end.Wait(context.Background())
	if trace.On() {
		task.TraceWait("synchronize", w.start, w.end.Origin())
	}
	awaited(err)
}

//export goSynchronized
func goSynchronized(token C.uint64_t) {
	defer process.Guard()
	if w, ok := synchronizations.LoadAndDelete(object.Handle(token)); ok {
		w.(synchronization).finish()
	}
}

//export goWaitEvent
func goWaitEvent(stream, event C.gpu_handle) C.uint64_t {
	defer process.Guard()
	if captureWait(stream, event, false) {
		return noWait
	}
	e, token, err := tryPositionOf(event)
	if succeeded(err) && e != nil {
		onStream(stream, func(s *device.Stream) error { return s.After(e) })
	}
	return token
}

//export goRecordEvent
func goRecordEvent(event, stream C.gpu_handle) C.uint64_t {
	defer process.Guard()
	if captureWait(event, stream, gpuHandle(event).tag() == C.GPU_EVENT) {
		return noWait
	}
	e, token, err := tryPositionOf(stream)
	if !succeeded(err) || token != noWait {
		return token
	}
	// Recording replaces an event's position, but a stream in its place keeps its work.
	submitted(follow(gpuHandle(event), gpuHandle(event).tag() == C.GPU_EVENT, e))
	return noWait
}

// follow makes a handle's later work wait for e, if that is not nil. With anew, the handle
// first forgets its earlier work.
func follow(h gpuHandle, anew bool, e *device.Event) error {
	a := toAdd
	if anew {
		a = toReplace
	}
	return useStream(h, a, func(s *device.Stream) error {
		if e == nil {
			return nil
		}
		return s.After(e)
	})
}
