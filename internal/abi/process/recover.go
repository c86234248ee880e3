package process

// #include <stdbool.h>
// #include <stddef.h>
import "C"

import (
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/internal/settings"
)

var (
	continuesBySetting = sync.OnceValue(func() bool {
		choice, err := settings.Choice("CUASYNC_ON_ERROR", "exit", "continue")
		if err != nil {
			Fatal(err)
		}
		return choice == "continue"
	})
	// continuesByRequest is nil until the program calls cuasyncContinueOnError.
	continuesByRequest atomic.Pointer[bool]
	// kept is the first error since the program last took one.
	kept atomic.Pointer[error]
)

// ContinuesOnError reports whether the program goes on after an error.
func ContinuesOnError() bool {
	if choice := continuesByRequest.Load(); choice != nil {
		return *choice
	}
	return continuesBySetting()
}

// Keep saves err for cuasyncTakeError, unless an earlier one has yet to be taken.
func Keep(err error) { kept.CompareAndSwap(nil, &err) }

//export goContinueOnError
func goContinueOnError(continues C.bool) { continuesByRequest.Store(new(bool(continues))) }

// TakeError returns the first error since the last call, or nil.
func TakeError() error {
	if err := kept.Swap(nil); err != nil {
		return *err
	}
	return nil
}

//export goTakeError
func goTakeError(text *C.char, size C.size_t) C.bool {
	defer Guard()
	message, err := "", TakeError()
	if err != nil {
		message = err.Error()
	}
	if text != nil && size > 0 {
		if uint64(len(message)) >= uint64(size) {
			message = strings.ToValidUTF8(message[:size-1], "")
		}
		copy(unsafe.Slice((*byte)(unsafe.Pointer(text)), len(message)+1), message+"\x00")
	}
	return err != nil
}
