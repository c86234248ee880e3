// Package stack maps the stacks that tasks run on, and switches between them; see stack.h.
// Package task decides which task gets which stack.
package stack

// #cgo CFLAGS: -D_GNU_SOURCE -Wall
// #include "stack.h"
import "C"

import (
	"math"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/abi/process"
)

const (
	guardSize = 64 << 10
	// parkedCost is more than a parked task takes in stack pages and page tables.
	parkedCost = 16 << 10
	// A guard made with mprotect takes two of the process's 65,530 mappings. Beyond this
	// many, a stack has its guard only while it runs.
	mappedGuards = 8192
	// madvGuardInstall makes a guard that takes no mapping. Linux has it from 6.13.
	madvGuardInstall = 102
)

// Memory is a stack of [Size] bytes. It is never unmapped.
type Memory struct {
	Lowest uintptr
	// LazyGuard is 0 if the stack's guard is always there. Otherwise whoever runs on the stack
	// must protect this many bytes below Lowest meanwhile, with set_guard.
	LazyGuard uintptr
}

// Size is that of a new thread's stack, which is what a task has with MLIR's runtime, and one
// page more for our own frames.
var Size = sync.OnceValue(func() uintptr {
	page := uintptr(os.Getpagesize())
	return (uintptr(C.default_stack_size())+page-1)/page*page + page
})

// Limit returns how many stacks take half of the memory, or half of the address space that a
// limit leaves for stacks, of which some exist already.
func Limit(existing int) int {
	var (
		machine unix.Sysinfo_t
		space   = unix.Rlimit{Cur: math.MaxUint64}
	)
	_, _ = unix.Sysinfo(&machine), unix.Getrlimit(unix.RLIMIT_AS, &space) // Both fail only on a bad address.
	most := machine.Totalram * uint64(machine.Unit) / parkedCost
	if space.Cur != unix.RLIM_INFINITY {
		left := space.Cur - min(space.Cur, process.AddressSpace())
		most = min(most, left/uint64(guardSize+Size())+uint64(existing))
	}
	return int(most / 2)
}

// Map makes one more stack, beside those that exist.
func Map(existing int) (Memory, error) {
	start, _, errno := unix.Syscall6(unix.SYS_MMAP, 0, guardSize+Size(), unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE|unix.MAP_STACK, math.MaxUint, 0)
	if errno != 0 {
		return Memory{}, errno
	}
	_ = advise(start, guardSize+Size(), unix.MADV_NOHUGEPAGE) // It fails where there are none.
	m := Memory{Lowest: start + guardSize}
	if advise(start, guardSize, madvGuardInstall) == nil {
		return m, nil
	}
	if existing < mappedGuards {
		if _, _, errno = unix.Syscall(unix.SYS_MPROTECT, start, guardSize, unix.PROT_NONE); errno == 0 {
			return m, nil
		}
	}
	m.LazyGuard = guardSize
	return m, nil
}

// Discard gives the stack's pages back to the system. The stack can be used again.
func (m Memory) Discard() {
	_ = advise(m.Lowest, Size(), unix.MADV_DONTNEED) // Locked pages stay, which does no harm.
}

func advise(start, size, advice uintptr) error {
	if _, _, errno := unix.Syscall(unix.SYS_MADVISE, start, size, advice); errno != 0 {
		return errno
	}
	return nil
}
