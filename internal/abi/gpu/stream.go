package gpu

// #include "gpu.h"
import "C"

import (
	"context"
	"runtime"
	"time"

	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/abi/task"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/trace"
)

// onStream adds work to a handle's stream.
func onStream(h C.gpu_handle, work func(*device.Stream) error) {
	if captureWork(h, work) {
		return
	}
	q, err := openQueue(gpuHandle(h), false)
	if err == nil {
		err = work(q.Stream)
		q.release()
	}
	submitted(err)
}

// positionOf returns an event for a handle's work so far, or nil if it has none.
func positionOf(h C.gpu_handle) (*device.Event, error) {
	q, err := findQueue(gpuHandle(h))
	if q == nil {
		return nil, err
	}
	defer q.release()
	return q.Record(), nil
}

//export goSynchronize
func goSynchronize(h C.gpu_handle) {
	defer process.Guard()
	if refuseCapture(h, "synchronize") {
		return
	}
	q, err := findQueue(gpuHandle(h))
	if !succeeded(err) || q == nil {
		return
	}
	var start trace.Time
	var end *device.Event
	if trace.On() {
		start = trace.Now()
	}
	waitOnDevice(q.Stream, func(crowded bool) {
		if crowded || trace.On() { // The driver's own wait spins, and has no origin for an arrow.
			end = q.Record()
			err = end.Wait(context.Background())
		} else {
			err = q.Synchronize(context.Background())
		}
	})
	q.release()
	if trace.On() && end != nil {
		task.TraceWait("synchronize", start, end.Origin())
	}
	awaited(err)
}

// deviceWaiters has a place for each task that is blocked on a stream. Replacing
// their workers without limit would let a long loop of tasks outrun the device
// until it had used up the threads. But the device may be waiting for a task that
// has yet to start, so a task that gets no place in devicePatience goes on without.
var deviceWaiters = make(chan struct{}, 1024)

const devicePatience = 100 * time.Millisecond

// waitOnDevice calls wait, which may block until the stream's work is done. It
// tells wait if there are more such waits than processors.
func waitOnDevice(s *device.Stream, wait func(crowded bool)) {
	if !task.Running() || s.Idle(false) {
		wait(false)
	} else {
		blockOnDevice(func() { wait(len(deviceWaiters) > runtime.NumCPU()) })
	}
}

// blockOnDevice calls wait. If a task is the caller, its worker is replaced meanwhile.
func blockOnDevice(wait func()) {
	if !task.Running() {
		wait()
		return
	}
	select {
	case deviceWaiters <- struct{}{}:
		defer func() { <-deviceWaiters }()
	case <-time.After(devicePatience):
	}
	task.Blocking(wait)
}

//export goWaitEvent
func goWaitEvent(stream, event C.gpu_handle) {
	defer process.Guard()
	if captureWait(stream, event, false) {
		return
	}
	if e, err := positionOf(event); succeeded(err) && e != nil {
		onStream(stream, func(s *device.Stream) error { return s.After(e) })
	}
}

//export goRecordEvent
func goRecordEvent(event, stream C.gpu_handle) {
	defer process.Guard()
	if captureWait(event, stream, gpuHandle(event).tag() == C.GPU_EVENT) {
		return
	}
	e, err := positionOf(stream)
	if !succeeded(err) {
		return
	}
	// Recording replaces an event's position, but a stream in its place keeps its work.
	q, err := openQueue(gpuHandle(event), gpuHandle(event).tag() == C.GPU_EVENT)
	if !succeeded(err) {
		return
	}
	if e != nil {
		err = q.After(e)
	}
	q.release()
	submitted(err)
}
