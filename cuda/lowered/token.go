//go:build linux

package lowered

// #include "lowered.h"
import "C"

import (
	"context"
	"unsafe"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/internal/abi/gpu"
	"github.com/cuasync/cuasync/internal/abi/object"
	"github.com/cuasync/cuasync/internal/abi/task"
	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/plain"
)

// ErrFailed is the error of a token or value that lowered code failed, as with
// cf.assert. MLIR's tokens carry no cause.
var ErrFailed = object.ErrFailed

// Token converts an !async.token or !async.group that a lowered function returned, and
// does not block. It takes over the handle's reference, so convert each handle once. If
// the token is from cuasyncStreamToken, [cuda.Stream.After] waits for it on the device.
func Token(handle uintptr) async.Awaitable {
	C.task_leave_to_workers()
	defer drop(handle)
	if e := gpu.EventOf(object.Handle(handle)); e != nil {
		return (*cuda.Event)(e)
	}
	return object.Watch(object.Handle(handle))
}

// Value is like [Token] for an !async.value. T must be laid out as the payload is:
// float32 for f32, int for index, or a [Memref]. A handle carries no type, so this is
// no more checked than the function's declaration in C.
func Value[T cuda.Elem](handle uintptr) *async.Value[T] {
	C.task_leave_to_workers()
	result, h := async.NewValue[T](), C.uintptr_t(handle)
	if err := plain.Check[T](); err != nil {
		drop(handle)
		result.Fail(err)
		return result
	}
	deliver := func(err error) {
		if err != nil {
			drop(handle)
			result.Fail(err)
			return
		}
		payload := *(*T)(C.mlirAsyncRuntimeGetValueStorage(h))
		drop(handle)
		result.Set(payload)
	}
	object.Notify(object.Handle(handle), deliver)
	return result
}

// TokenArg makes an !async.token that completes with a, to pass to one lowered function,
// which takes over its reference. It does not block. If a is a [cuda.Event], cuasyncStreamWaitToken
// waits for it on the device.
func TokenArg(a async.Awaitable) uintptr {
	if e, ok := a.(*cuda.Event); ok {
		return uintptr(gpu.TokenFor((*device.Event)(e)))
	}
	return uintptr(task.TokenFor(a))
}

// ValueArg is like [TokenArg] for an !async.value. It panics if T holds Go pointers.
func ValueArg[T cuda.Elem](v *async.Value[T]) uintptr {
	if err := plain.Check[T](); err != nil {
		panic(err)
	}
	var zero T
	h := C.mlirAsyncRuntimeCreateValue(C.int64_t(unsafe.Sizeof(zero)))
	async.Notify(v, func(error) {
		payload, err := v.Get(context.Background())
		*(*T)(C.mlirAsyncRuntimeGetValueStorage(h)) = payload
		if err != nil {
			C.mlirAsyncRuntimeSetValueError(h)
		} else {
			C.mlirAsyncRuntimeEmplaceValue(h)
		}
	})
	return uintptr(h)
}

func drop(handle uintptr) { C.mlirAsyncRuntimeDropRef(C.uintptr_t(handle), 1) }
