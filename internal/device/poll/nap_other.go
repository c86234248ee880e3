//go:build !linux

package poll

import (
	"runtime"
	"time"
)

// alarm is a sleep that nothing ends early here, so it is kept short.
type alarm struct{}

// nap sleeps.
func (*alarm) nap(d time.Duration) { time.Sleep(min(d, time.Millisecond)) }

// ring does nothing.
func (*alarm) ring() {}

// Yield offers the core to another goroutine.
func Yield() { runtime.Gosched() }
