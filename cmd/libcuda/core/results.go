package core

// #include <string.h>
import "C"

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
)

// Store sets a result that the caller must have given a place for.
func Store[T any](out *T, value T) error {
	if out == nil {
		return driver.ErrInvalidValue
	}
	*out = value
	return nil
}

// StoreIfWanted sets a result that the caller may decline with a null pointer.
func StoreIfWanted[T any](out *T, value T) {
	if out != nil {
		*out = value
	}
}

// Create makes an object only if there is a place for its handle.
func Create[H ~uintptr](out *uintptr, build func() (H, error)) error {
	if out == nil {
		return driver.ErrInvalidValue
	}
	handle, err := build()
	*out = uintptr(handle)
	return err
}

// StoreText fills a C buffer with as much of text as fits, and returns how much.
func StoreText(buffer *byte, size int, text string) int {
	if buffer == nil || size <= 0 {
		return 0
	}
	out := unsafe.Slice(buffer, size)
	n := copy(out[:size-1], text)
	out[n] = 0
	return n
}

// GoString copies a C string. A null pointer gives "".
func GoString(text *byte) string { return C.GoString((*C.char)(unsafe.Pointer(text))) }

// Truth is a C boolean.
func Truth(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

var lastingTexts Table[string, uintptr]

// LastingText returns a C copy of a name, which the caller may keep for ever.
func LastingText(text string) uintptr {
	if kept, ok := lastingTexts.Get(text); ok {
		return kept
	}
	return lastingTexts.GetOrSet(text, uintptr(unsafe.Pointer(C.CString(text))))
}
