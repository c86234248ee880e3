package sched

import (
	"runtime"
	"time"
)

// WaitersSpin is set, before any wait, in a Go program that links lowered code. A goroutine
// that sleeps there, and that a worker wakes, is queued behind that worker, which goes on to
// spin. The wait for a tiny task then takes tens of microseconds instead of two or three.
var WaitersSpin bool

// waiterSpin covers a small task, and the start of a worker for it.
const waiterSpin = 50 * time.Microsecond

// SpinUntil polls for a moment if WaitersSpin is set, and reports whether the wait is over.
func SpinUntil(over func() bool) bool {
	if !WaitersSpin {
		return false
	}
	for deadline := now() + waiterSpin; !over(); runtime.Gosched() {
		if now() > deadline {
			return false
		}
	}
	return true
}
