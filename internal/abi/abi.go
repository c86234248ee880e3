// Package abi exports the C functions of libcuasync.so: MLIR's async runtime, in
// the files named async, and its CUDA wrappers, in those named gpu. It holds
// handles and translation; the policy is in packages sched and device.
package abi

// #cgo CFLAGS: -D_GNU_SOURCE -Wall
import "C"

import "github.com/cuasync/cuasync/internal/trace"

func init() { trace.Start() }
