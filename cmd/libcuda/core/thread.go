package core

// #include "host.h"
import "C"

import (
	"maps"
	"sync"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// Thread is what the driver keeps for a calling thread: its stack of contexts, and
// its per-thread streams. Only that thread uses it.
type Thread C.thread_state

var errNoContext = driver.ErrInvalidContext.Errorf("the calling thread has no current context; call cuCtxSetCurrent on it. " +
	"In Go, call runtime.LockOSThread first, since a goroutine moves between threads")

func (t *Thread) top() uintptr {
	if t.depth == 0 {
		return 0
	}
	return uintptr(t.contexts[t.depth-1])
}

// Current returns the context on top of the stack.
func (t *Thread) Current() (*Context, error) {
	if t.depth == 0 {
		return nil, errNoContext
	}
	if c, ok := contexts.Get(t.top()); ok {
		return c, nil
	}
	return nil, driver.ErrContextIsDestroyed.Errorf("the calling thread's current context has been destroyed")
}

func (t *Thread) push(handle uintptr) error {
	if _, err := findContext(handle); err != nil {
		return err
	}
	if int(t.depth) == len(t.contexts) {
		return driver.ErrInvalidValue.Errorf("a thread's stack holds at most %d contexts", len(t.contexts))
	}
	t.contexts[t.depth] = C.uintptr_t(handle)
	t.depth++
	return nil
}

func (t *Thread) pop() { t.depth = max(t.depth-1, 0) }

// DefaultStream is the handle that means the legacy stream or, in the _ptsz and _ptds
// forms of calls, the per-thread stream.
const DefaultStream = 0

// The handles that always mean one of the two.
const (
	legacyStream    = 1
	perThreadStream = 2
)

// stream returns the emulator's stream for a handle that the thread uses in c.
func (t *Thread) stream(c *Context, handle uintptr) (driver.Stream, error) {
	switch {
	case handle > perThreadStream:
		return driver.Stream(handle), nil
	case handle == legacyStream, handle == DefaultStream && !bool(t.per_thread_default):
		return 0, nil
	}
	return t.ownStream(c)
}

// threadStreams holds each thread's per-thread streams.
var threadStreams = struct {
	sync.Mutex
	of map[*Thread]map[*Context]driver.Stream
}{of: map[*Thread]map[*Context]driver.Stream{}}

// ownStream returns the thread's per-thread stream, which it creates on first use
// and after a reset.
func (t *Thread) ownStream(c *Context) (driver.Stream, error) {
	threadStreams.Lock()
	defer threadStreams.Unlock()
	if s := threadStreams.of[t][c]; IsLive(s) {
		return s, nil
	}
	destroyEndedThreadsStreams()
	s, err := c.CreateBlockingStream()
	if err != nil {
		return 0, err
	}
	if !t.has_streams {
		t.has_streams, threadStreams.of[t] = true, map[*Context]driver.Stream{}
	}
	maps.DeleteFunc(threadStreams.of[t], func(_ *Context, s driver.Stream) bool { return !IsLive(s) })
	threadStreams.of[t][c] = s
	return s, nil
}

// destroyEndedThreadsStreams runs when a stream is added, which bounds their number.
// An ending thread does not do it itself, since Go may already have let go of it.
func destroyEndedThreadsStreams() {
	for t, streams := range threadStreams.of {
		if C.free_if_ended((*C.thread_state)(t)) {
			for c, s := range streams {
				_ = c.DestroyStream(s) // a reset may have done it
			}
			delete(threadStreams.of, t)
		}
	}
}

// ThisThread returns the calling thread.
func ThisThread() *Thread { return (*Thread)(C.this_thread()) }

//export goThreadExchangeStreamCaptureMode
func goThreadExchangeStreamCaptureMode(mode *uint32) result {
	return Call(func(t *Thread) error {
		if mode == nil || emu.CaptureMode(*mode) > emu.RelaxedCapture {
			return driver.ErrInvalidValue
		}
		current := (*uint32)(&t.capture_mode)
		*current, *mode = *mode, *current
		return nil
	})
}

// ID tells the thread from others that are alive.
func (t *Thread) ID() uintptr { return uintptr(unsafe.Pointer(t)) }

// OutsideStrictCapture precedes a call that a capture may forbid. Trying ruins that capture.
func OutsideStrictCapture(action string) error {
	t := ThisThread()
	return emulator.Load().CheckUnsafeCall(action, emu.CaptureMode(t.capture_mode), t.ID())
}
