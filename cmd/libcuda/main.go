//go:build cgo

// Command libcuda is the emulator as a CUDA driver, built as libcuda.so.1. Its
// packages translate the C API of CUDA 12.9 into calls of package emu, and keep what
// only that API has, such as context stacks, libraries and pools.
//
// To add a call cuName, export goName from the package of its area, list it in that
// package's entries.c, and take it out of symbols/unsupported.c.
package main

import (
	_ "github.com/cuasync/cuasync/cmd/libcuda/code"
	_ "github.com/cuasync/cuasync/cmd/libcuda/memory"
	_ "github.com/cuasync/cuasync/cmd/libcuda/streams"
	_ "github.com/cuasync/cuasync/cmd/libcuda/symbols"
)

func main() {}
