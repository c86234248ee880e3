// Package hostmem maps and reaches the process's memory by integer addresses, which is
// how a driver names it.
package hostmem

import (
	"runtime/debug"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
)

// PageBytes is the size of the host's pages.
var PageBytes = uint64(unix.Getpagesize())

// Bytes views memory that the Go collector does not move or free meanwhile.
//
//go:nocheckptr
func Bytes(address, size uint64) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}

// Reserve maps zeroed memory, which costs nothing until it is touched.
func Reserve(size uint64, protection int) (address uint64, err error) {
	p, err := unix.MmapPtr(-1, 0, nil, uintptr(size), protection, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return 0, driver.ErrOutOfMemory.Errorf("the host cannot map %d bytes: %w", size, err)
	}
	return uint64(uintptr(p)), nil
}

// Unmap undoes Reserve, and cannot fail on what that returned.
func Unmap(address, size uint64) {
	_ = unix.MunmapPtr(unsafe.Pointer(&Bytes(address, 1)[0]), uintptr(size))
}

// Discard gives the pages back to the host, and keeps their addresses.
func Discard(address, size uint64) { _ = unix.Madvise(Bytes(address, size), unix.MADV_DONTNEED) }

// Mapped reports whether all of a range belongs to the process.
func Mapped(address, size uint64) bool {
	start := address &^ (PageBytes - 1)
	_, _, errno := unix.Syscall(unix.SYS_MSYNC, uintptr(start), uintptr(address-start+size), unix.MS_ASYNC)
	return errno == 0
}

// Survives runs f, and reports false if it touched memory that it may not.
func Survives(f func()) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()
	f()
	return true
}
