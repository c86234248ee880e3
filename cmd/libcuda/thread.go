package main

// #include "host.h"
import "C"

import (
	"maps"
	"sync"

	"github.com/cuasync/cuasync/internal/driver"
)

// thread is what the driver keeps for a calling thread: its stack of contexts, and
// its per-thread streams. Only that thread uses it.
type thread C.thread_state

var errNoContext = driver.ErrInvalidContext.Errorf("the calling thread has no current context; call cuCtxSetCurrent on it. " +
	"In Go, call runtime.LockOSThread first, since a goroutine moves between threads")

func (t *thread) top() uintptr {
	if t.depth == 0 {
		return 0
	}
	return uintptr(t.contexts[t.depth-1])
}

func (t *thread) current() (*context, error) {
	if t.depth == 0 {
		return nil, errNoContext
	}
	if c, ok := contexts.get(t.top()); ok {
		return c, nil
	}
	return nil, driver.ErrContextIsDestroyed.Errorf("the calling thread's current context has been destroyed")
}

func (t *thread) push(handle uintptr) error {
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

func (t *thread) pop() { t.depth = max(t.depth-1, 0) }

// The handles of the built-in streams.
const (
	defaultStream   = 0 // one of the other two, by the form of the call
	legacyStream    = 1
	perThreadStream = 2
)

// stream returns the emulator's stream for a handle that the thread uses in c.
func (t *thread) stream(c *context, handle uintptr) (driver.Stream, error) {
	switch {
	case handle > perThreadStream:
		return driver.Stream(handle), nil
	case handle == legacyStream, handle == defaultStream && !bool(t.per_thread_default):
		return 0, nil
	}
	return t.ownStream(c)
}

// threadStreams holds each thread's per-thread streams.
var threadStreams = struct {
	sync.Mutex
	of map[*thread]map[*context]driver.Stream
}{of: map[*thread]map[*context]driver.Stream{}}

// ownStream returns the thread's per-thread stream, which it creates on first use
// and after a reset.
func (t *thread) ownStream(c *context) (driver.Stream, error) {
	threadStreams.Lock()
	defer threadStreams.Unlock()
	if s := threadStreams.of[t][c]; isLive(s) {
		return s, nil
	}
	destroyEndedThreadsStreams()
	s, err := c.CreateBlockingStream()
	if err != nil {
		return 0, err
	}
	if !t.has_streams {
		t.has_streams, threadStreams.of[t] = true, map[*context]driver.Stream{}
	}
	maps.DeleteFunc(threadStreams.of[t], func(_ *context, s driver.Stream) bool { return !isLive(s) })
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
