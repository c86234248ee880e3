package poll

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	futexWaitPrivate = 128
	futexWakePrivate = 129
)

// alarm is a sleep that another goroutine can end. It is exact to some microseconds, where
// an idle Go runtime rounds its own timers to a millisecond. The zero value is ready.
type alarm struct{ state atomic.Uint32 }

const (
	awake = iota
	asleep
	rung
)

// nap may be shorter than asked, so the errors of its calls do not matter.
func (a *alarm) nap(d time.Duration) {
	defer a.state.Store(awake)
	if !a.state.CompareAndSwap(awake, asleep) {
		return
	}
	// By default the kernel may add 50 µs, to wake several threads at once.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	slack, _, _ := unix.RawSyscall(unix.SYS_PRCTL, unix.PR_GET_TIMERSLACK, 0, 0)
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, 1, 0)
	timeout := unix.NsecToTimespec(int64(d))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&a.state)), futexWaitPrivate, asleep, uintptr(unsafe.Pointer(&timeout)), 0, 0)
	_, _, _ = unix.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, slack, 0)
}

// ring ends the present nap, or else the next.
func (a *alarm) ring() {
	if a.state.Swap(rung) == asleep {
		_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&a.state)), futexWakePrivate, 1)
	}
}

// Yield offers the core to another thread.
func Yield() {
	_, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // It cannot fail.
}
