package emu

import (
	"runtime/debug"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
)

// This file holds the package's conversions between addresses and pointers.

var pageBytes = uint64(unix.Getpagesize())

func roundUp(n, multiple uint64) uint64 { return (n + multiple - 1) / multiple * multiple }

// bytesAt views memory that the Go collector does not move or free meanwhile.
//
//go:nocheckptr
func bytesAt(address, size uint64) []byte {
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}

// argument returns the bytes of one entry in a C array of pointers, or nil if
// the entry is null.
//
//go:nocheckptr
func argument(pointers unsafe.Pointer, index int, size uint32) []byte {
	p := unsafe.Slice((**byte)(pointers), index+1)[index]
	if p == nil {
		return nil
	}
	return unsafe.Slice(p, size)
}

// reserve maps zeroed memory, which costs nothing until it is touched.
func reserve(size uint64, protection int) (address uint64, err error) {
	p, err := unix.MmapPtr(-1, 0, nil, uintptr(size), protection, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return 0, driver.ErrOutOfMemory.Errorf("the host cannot map %d bytes for the emulator: %w", size, err)
	}
	return uint64(uintptr(p)), nil
}

// unmap and discard cannot fail on what reserve returned.
func unmap(address, size uint64) {
	_ = unix.MunmapPtr(unsafe.Pointer(&bytesAt(address, 1)[0]), uintptr(size))
}

// discard gives the pages back to the host, and keeps their addresses.
func discard(address, size uint64) { _ = unix.Madvise(bytesAt(address, size), unix.MADV_DONTNEED) }

// mapped reports whether all of a range belongs to the process.
func mapped(address, size uint64) bool {
	start := address &^ (pageBytes - 1)
	_, _, errno := unix.Syscall(unix.SYS_MSYNC, uintptr(start), uintptr(address-start+size), unix.MS_ASYNC)
	return errno == 0
}

// survives runs f, and reports false if it touched memory that it may not.
func survives(f func()) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()
	f()
	return true
}
