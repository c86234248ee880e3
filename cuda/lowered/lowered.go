//go:build linux

package lowered

// #cgo LDFLAGS: -lm -Wl,--wrap=mgpuModuleLoad -Wl,--wrap=mgpuModuleLoadJIT
// #cgo LDFLAGS: -Wl,--wrap=mgpuModuleGetFunction -Wl,--wrap=mgpuModuleUnload -Wl,--wrap=crosscall2
// #include <stdio.h>
// #include "lowered.h"
import "C"

import (
	"runtime"

	_ "github.com/cuasync/cuasync/internal/abi" // the C interface
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/sched"
)

func init() {
	sched.WaitersSpin = runtime.GOMAXPROCS(0) > 1
	C.lowered_go_has_started()
}

// ContinueOnError chooses what becomes of a failure that lowered code cannot deliver
// through a token, such as a refused launch. By default it ends the process. After
// ContinueOnError(true) it is printed and kept for [TakeError], and the code goes on,
// so its results may be wrong. The choice is the whole process's, and wins over
// CUASYNC_ON_ERROR.
func ContinueOnError(goOn bool) { C.cuasyncContinueOnError(C.bool(goOn)) }

// TakeError returns the first failure since the last call that [ContinueOnError] let the
// program survive, or nil. It does not wait for tasks or kernels: call [Finish] first to
// include their failures.
func TakeError() error { return process.TakeError() }

// Finish blocks until the tasks and the device work of lowered code are done, and
// flushes what that code has printed. A C program does so when it exits, but a Go
// program does not, so call Finish at the end of main. It leaves alone whatever waits
// for a token that Go has yet to complete. Lowered code may run again afterwards.
func Finish() {
	C.__mlir_execution_engine_destroy()
	C.fflush(nil)
}
