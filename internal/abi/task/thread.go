package task

// #include <sched.h>
import "C"

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These act on the calling thread, not its goroutine. Waking a goroutine that is
// locked to a thread, as every call from C is, takes Go two kernel wake-ups.

const (
	futexWaitPrivate = 128
	futexWakePrivate = 129
)

func yieldThread() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// moveThread forbids the present core for a moment. The thread is not left pinned.
func moveThread() {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil {
		return
	}
	others := allowed
	others.Clear(int(C.sched_getcpu()))
	if unix.SchedSetaffinity(0, &others) == nil {
		_ = unix.SchedSetaffinity(0, &allowed)
	}
}

// parkThread returns once unparkThread has set the word, and clears it.
func parkThread(word *atomic.Uint32) {
	for word.Swap(0) == 0 {
		_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWaitPrivate, 0, 0, 0, 0)
	}
}

func unparkThread(word *atomic.Uint32) {
	word.Store(1)
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWakePrivate, 1)
}
