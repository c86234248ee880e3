// Package abi links in every C function of libcuasync.so, which its sub-packages define.
// They translate between C and Go. Packages sched and device decide what runs when.
package abi

import (
	_ "github.com/cuasync/cuasync/internal/abi/gpu"    // the mgpu functions
	_ "github.com/cuasync/cuasync/internal/abi/sparse" // the mgpu functions for cuSPARSE
	_ "github.com/cuasync/cuasync/internal/abi/task"   // the mlirAsyncRuntime functions
	"github.com/cuasync/cuasync/internal/trace"
)

func init() { trace.Start() }
