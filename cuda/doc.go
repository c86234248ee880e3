// Package cuda runs kernels on an NVIDIA GPU, or on an emulator that executes the
// same PTX on the CPU. Building it needs no CUDA toolkit; without cgo it has the
// emulator alone.
//
// Kernels come from PTX, through [Device.LoadModule]; [Compile] makes that from CUDA C++.
//
// Work is queued on a [Stream] and runs in order, normally after the call that queued it
// has returned. [Stream.Record] turns a position in a stream into an [Event],
// which is an [async.Awaitable]; [Stream.After] makes a stream wait for any
// awaitable. Waiting holds no thread, and cancelling a wait does not stop the
// device's work.
//
// Every type may be shared between goroutines, and no caller needs to lock its
// thread. Freeing a buffer, or closing a module, stream or graph, returns at once
// and takes effect when the work queued so far has finished with it. Later uses
// fail with [ErrFreed] or [ErrClosed]. The one thing to avoid is freeing a buffer
// while another goroutine is in a call that names it.
//
// Buffer, Arg, Config and the option types have useful zero values. Get everything
// else from this package's functions.
//
// A kernel that faults ruins its device: pending events fail, and later calls
// return the same error. On a GPU only a new process recovers from that.
package cuda
