//go:build !linux

package nap

import (
	"runtime"
	"time"
)

// Alarm is a sleep that nothing ends early here, so it is kept short.
type Alarm struct{}

// Nap sleeps.
func (*Alarm) Nap(d time.Duration) { time.Sleep(min(d, time.Millisecond)) }

// Ring does nothing.
func (*Alarm) Ring() {}

// Yield offers the core to another goroutine.
func Yield() { runtime.Gosched() }
