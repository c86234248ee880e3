//go:build example

// This program calls a function that was lowered from MLIR, on a buffer of its own.
// With the cuasync command on PATH, run this in its folder:
//
//	go generate -tags example && go run -tags example .
//
// The tag only keeps the program out of builds that have not generated its object.
package main

//go:generate cuasync build --object model.mlir -o model.syso

// #include <stdint.h>
// uintptr_t _mlir_ciface_square_and_sum(uintptr_t ready, void *data);
import "C"

import (
	"context"
	"fmt"
	"log"

	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/cuda/lowered"
)

func main() {
	defer lowered.Finish()
	ctx := context.Background()
	s := must(cuda.Default()).NewStream()
	data := must(cuda.Upload(s, []float32{1, 2, 3, 4}))
	defer data.Free()

	// The function waits for the upload, and the read waits for the function.
	uploaded := lowered.TokenArg(s.Record())
	memref := must(lowered.MemrefOf(data, [1]int{data.Len()}))
	sum := lowered.Value[float32](uintptr(C._mlir_ciface_square_and_sum(C.uintptr_t(uploaded), memref.Arg())))
	check(s.After(sum))
	squares := data.Read(s)

	fmt.Println(must(squares.Get(ctx)), must(sum.Get(ctx))) // [1 4 9 16] 30
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
