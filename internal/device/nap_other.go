//go:build !linux

package device

import (
	"runtime"
	"time"
)

func nap(d time.Duration) { time.Sleep(d) }

func yieldThread() { runtime.Gosched() }
