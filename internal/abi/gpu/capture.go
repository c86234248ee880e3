package gpu

// #include "gpu.h"
import "C"

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/device/recorder"
	"github.com/cuasync/cuasync/internal/driver"
)

// A handle becomes a member of a capture when the capture begins on it, or when it
// waits for a member or is recorded from one. Until the capture ends, a member's work
// goes to the recorder, and its own stream is left as it was.

type capture struct {
	*recorder.Recorder
	// before is the work on the first stream when the capture began, or nil.
	before *device.Event
	// outside is other work that members depend on. Each launch of the graph waits for it.
	outside []async.Awaitable
	err     error // of the first call that could not be captured
}

type member struct {
	*capture
	position recorder.Position
}

var (
	openCaptures atomic.Int32
	// captureMu guards members, and all that they point to.
	captureMu sync.Mutex
	members   = map[gpuHandle]*member{}
)

// capturing reports whether any capture is open. No stream is leased to C meanwhile,
// since C would launch a member's kernels.
func capturing() bool { return openCaptures.Load() > 0 }

// inCapture calls f if the handle is a member, and reports whether it is. An error of
// f's is reported, and ruins the capture.
func inCapture(h C.gpu_handle, f func(*member) error) bool {
	if !capturing() {
		return false
	}
	captureMu.Lock()
	m := members[gpuHandle(h)]
	var err error
	if m != nil {
		err = f(m)
		m.err = cmp.Or(m.err, err)
	}
	captureMu.Unlock()
	submitted(err)
	return m != nil
}

// captureWork records work in place of submitting it, if the handle is a member.
func captureWork(h C.gpu_handle, work func(*device.Stream) error) bool {
	return inCapture(h, func(m *member) (err error) {
		m.position, err = m.Add(m.position, work)
		return err
	})
}

// refuseCapture reports an error if the handle is a member.
func refuseCapture(h C.gpu_handle, action string) bool {
	return inCapture(h, func(*member) error {
		return driver.ErrStreamCaptureUnsupported.Errorf("cannot %s while the stream captures a graph; do that before cuasyncBeginCapture or after cuasyncEndCapture", action)
	})
}

// captureWait makes waiter follow awaited, if either is a member. With anew, as when an
// event is recorded, the waiter first forgets what it followed.
func captureWait(waiter, awaited C.gpu_handle, anew bool) bool {
	if !capturing() {
		return false
	}
	if anew && waiter != awaited {
		captureMu.Lock()
		delete(members, gpuHandle(waiter))
		captureMu.Unlock()
	}
	return inCapture(awaited, func(from *member) (err error) {
		m := members[gpuHandle(waiter)]
		if m == nil {
			m, err = from.admit(waiter, anew)
		}
		if err == nil && m.capture != from.capture {
			err = driver.ErrStreamCaptureMerge.Errorf("a stream of one capture cannot wait for a stream of another")
			m.err = cmp.Or(m.err, err)
		}
		if err == nil {
			m.position = m.Join(m.position, from.position)
		}
		return err
	}) || inCapture(waiter, func(m *member) error { return m.dependOn(awaited) })
}

func (c *capture) dependOn(h C.gpu_handle) error {
	e, err := positionOf(h)
	if e != nil {
		if done, err := e.Poll(); !done || err != nil {
			c.outside = append(c.outside, e)
		}
	}
	return err
}

// admit makes a member. Its own stream follows the first one's from now on, as it
// would have without the capture.
func (c *capture) admit(h C.gpu_handle, anew bool) (*member, error) {
	if !anew {
		if err := c.dependOn(h); err != nil {
			return nil, err
		}
	}
	err := follow(gpuHandle(h), anew, c.before)
	members[gpuHandle(h)] = &member{capture: c}
	return members[gpuHandle(h)], err
}

//export goBeginCapture
func goBeginCapture(h C.gpu_handle) {
	defer process.Guard()
	if refuseCapture(h, "begin another capture") {
		return
	}
	openCaptures.Add(1)
	c := new(capture)
	err := useStream(gpuHandle(h), toAdd, func(s *device.Stream) (err error) {
		c.before = s.Record()
		c.Recorder, err = recorder.Begin(s.Device())
		return err
	})
	if err != nil {
		openCaptures.Add(-1)
		awaited(fmt.Errorf("beginning a capture: %w", err))
		return
	}
	captureMu.Lock()
	defer captureMu.Unlock()
	members[gpuHandle(h)] = &member{capture: c}
}

// removeMembers takes all members out of a capture. The caller holds captureMu.
func (c *capture) removeMembers() {
	for h, m := range members {
		if m.capture == c {
			delete(members, h)
		}
	}
	openCaptures.Add(-1)
}

// abandonCaptures ends all that are open.
func abandonCaptures() {
	captureMu.Lock()
	defer captureMu.Unlock()
	for _, m := range members {
		m.removeMembers()
		m.Abandon()
	}
}

// Lowered code has a new stream after each join, so any member may end the capture.
//
//export goEndCapture
func goEndCapture(h C.gpu_handle) C.gpu_handle {
	defer process.Guard()
	var c *capture
	inCapture(h, func(m *member) error {
		c = m.capture
		c.removeMembers()
		return nil
	})
	var g *device.Graph
	var err error
	switch {
	case c == nil:
		err = driver.ErrIllegalState.Errorf("the stream is not capturing")
	case c.err != nil:
		c.Abandon()
		err = fmt.Errorf("there is no graph, since a call failed: %w", c.err)
	default:
		g, err = c.End()
	}
	if err != nil {
		process.Fail(fmt.Errorf("ending a capture: %w", err))
		return 0
	}
	return C.gpu_handle(addGraph(&graph{g, c.outside}))
}
