//go:build !linux

package device

import (
	"runtime"
	"time"
)

// alarm is a sleep that nothing ends early here, so it is kept short.
type alarm struct{}

func (*alarm) nap(d time.Duration) { time.Sleep(min(d, time.Millisecond)) }
func (*alarm) ring()               {}

func yieldThread() { runtime.Gosched() }
