package device

import (
	"time"

	"golang.org/x/sys/unix"
)

// nap is for sleeps below a millisecond, to which an idle Go runtime rounds its own.
func nap(d time.Duration) {
	_ = unix.Nanosleep(new(unix.NsecToTimespec(int64(d))), nil) // An interrupted nap is only shorter.
}

// yieldThread offers the core to another thread.
func yieldThread() {
	_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // It cannot fail.
}
