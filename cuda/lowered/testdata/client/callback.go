package client

// #include <stdint.h>
// uintptr_t _mlir_ciface_call_in_task(int64_t function);
// void _mlir_ciface_await(uintptr_t token);
import "C"

import (
	"runtime/cgo"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda/lowered"
)

//export goCallback
func goCallback(function C.int64_t) {
	h := cgo.Handle(function)
	defer h.Delete()
	h.Value().(func())()
}

func callInTask(f func()) async.Awaitable {
	return lowered.Token(uintptr(C._mlir_ciface_call_in_task(C.int64_t(cgo.NewHandle(f)))))
}

func await(a async.Awaitable) { C._mlir_ciface_await(C.uintptr_t(lowered.TokenArg(a))) }
