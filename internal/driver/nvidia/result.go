//go:build linux

package nvidia

// #include "calls.h"
import "C"

import "github.com/cuasync/cuasync/internal/driver"

// check turns the result of the named driver call into an error.
func check(call string, result C.nv_result) error {
	if result == C.NV_SUCCESS {
		return nil
	}
	return failure(call, result)
}

func failure(call string, result C.nv_result) error {
	return driver.Code(result).Errorf("%s failed", call)
}

// checkSince is check for a call that arrived in the given CUDA version.
func checkSince(version int, call string, result C.nv_result) error {
	if driver.Code(result) == driver.ErrNotSupported {
		return driver.ErrNotSupported.Errorf("%s needs a GPU that supports it, and a driver for CUDA %s or later", call, release(version))
	}
	return check(call, result)
}

// released is check for a call that gives something back. Destructors run after
// the driver has shut down, and by then it has taken everything back itself.
func released(call string, result C.nv_result) error {
	if driver.Code(result) == driver.ErrDeinitialized {
		return nil
	}
	return check(call, result)
}

// queried is check for a query, to which "not ready" is an answer.
func queried(call string, result C.nv_result) (done bool, err error) {
	if driver.Code(result) == driver.ErrNotReady {
		return false, nil
	}
	return result == C.NV_SUCCESS, check(call, result)
}

// value is check for a call with an output.
func value[T ~int | ~int32 | ~uint32 | ~uint64 | ~uintptr](call string, r C.nv_reply) (T, error) {
	if r.result != C.NV_SUCCESS {
		return 0, failure(call, r.result)
	}
	return T(r.value), nil
}
