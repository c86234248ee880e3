//go:build !linux

package device

import "time"

func nap(d time.Duration) { time.Sleep(d) }
