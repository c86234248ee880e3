// Package client wraps the functions of model.mlir, since a test file cannot use cgo.
package client

//go:generate cuasync build --object model.mlir -o model.syso

// #include <stdbool.h>
// #include <stdint.h>
// #include <stdlib.h>
// void _mlir_ciface_append_on(uintptr_t stream, void *cell, int32_t digit);
// uintptr_t _mlir_ciface_append_elsewhere(void *cell, int32_t digit);
// uintptr_t _mlir_ciface_append_after(uintptr_t ready, void *cell, int32_t digit);
// void _mlir_ciface_append_later(uintptr_t ready, void *cell, int32_t digit);
// void _mlir_ciface_append_and_wait(void *cell, int32_t digit);
// void _mlir_ciface_transposed(void *result, void *in);
// uintptr_t _mlir_ciface_doubled(uintptr_t x);
// uintptr_t _mlir_ciface_check(bool holds);
// uintptr_t _mlir_ciface_filled(intptr_t n, double x);
// static void free_address(uintptr_t address) { free((void *)address); }
//
// void *mgpuMemAlloc(uint64_t bytes, void *stream, bool shared);
// static __attribute__((constructor(200))) void too_early(void) {
//   if (getenv("ALLOCATE_IN_A_CONSTRUCTOR")) mgpuMemAlloc(8, NULL, false);
// }
import "C"

import (
	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/cuda/lowered"
)

type (
	cell   = lowered.Memref[int32, [1]int]
	matrix = lowered.Memref[float32, [2]int]
	vector = lowered.Memref[float64, [1]int]
)

func appendOn(s *cuda.Stream, c *cell, digit int32) error {
	return lowered.OnStream(s, func(stream uintptr) { C._mlir_ciface_append_on(C.uintptr_t(stream), c.Arg(), C.int32_t(digit)) })
}

func appendElsewhere(c *cell, digit int32) (*cuda.Event, error) {
	return lowered.Event(uintptr(C._mlir_ciface_append_elsewhere(c.Arg(), C.int32_t(digit))))
}

func appendAfter(ready async.Awaitable, c *cell, digit int32) async.Awaitable {
	return lowered.Token(uintptr(C._mlir_ciface_append_after(C.uintptr_t(lowered.TokenArg(ready)), c.Arg(), C.int32_t(digit))))
}

func appendLater(ready async.Awaitable, c *cell, digit int32) {
	C._mlir_ciface_append_later(C.uintptr_t(lowered.TokenArg(ready)), c.Arg(), C.int32_t(digit))
}

func appendAndWait(c *cell, digit int32) { C._mlir_ciface_append_and_wait(c.Arg(), C.int32_t(digit)) }

func transposed(in *matrix) (out matrix) {
	C._mlir_ciface_transposed(out.Arg(), in.Arg())
	return out
}

func doubled(x *async.Value[int64]) *async.Value[int64] {
	return lowered.Value[int64](uintptr(C._mlir_ciface_doubled(C.uintptr_t(lowered.ValueArg(x)))))
}

func assert(holds bool) async.Awaitable {
	return lowered.Token(uintptr(C._mlir_ciface_check(C.bool(holds))))
}

func filled(n int, x float64) *async.Value[vector] {
	return lowered.Value[vector](uintptr(C._mlir_ciface_filled(C.intptr_t(n), C.double(x))))
}

func free(v vector) { C.free_address(C.uintptr_t(v.Allocated)) }
