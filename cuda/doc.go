// Package cuda runs kernels on an NVIDIA GPU, or on an emulator that executes the
// same PTX on the CPU. Building it needs no CUDA toolkit; without cgo it has the
// emulator alone.
//
// Start with [Default], which returns a [Device]. Kernels come from PTX, through
// [Device.LoadModule]; [Compile] makes that from CUDA C++. Memory is a [Buffer].
//
// # Order and waiting
//
// Work is queued on a [Stream] and runs in order, normally after the call that queued it
// has returned. [Stream.Record] turns a position in a stream into an [Event],
// which is an [async.Awaitable]; [Stream.After] makes a stream wait for any
// awaitable. Waiting for an event holds no thread, and cancelling a wait does not stop
// the device's work.
//
// # Ownership
//
// Every type may be shared between goroutines, and no caller needs to lock its thread.
// No call keeps a slice that it is given.
//
// A [Runtime] owns its devices, and a device owns what is made on it. The garbage collector
// releases none of these. Freeing a buffer, or closing a module, stream or graph, returns at
// once and takes effect when the work queued so far has finished with it. Later uses
// fail with [ErrFreed] or [ErrClosed]. Do not free a buffer while another goroutine is in
// a call that names it: that is a race, and may not be detected.
//
// The zero values of Runtime, Device, Stream, Event, Module, Kernel, Graph and TensorMap
// are not usable. Get those from this package's functions.
//
// # Faults
//
// A fault is an exception in a running kernel, such as a bad address. It ruins the device:
// pending events fail, and later calls return the same error. On a GPU only a new process
// recovers from that. On the emulator, close the device and get a fresh one from
// [Runtime.Device].
package cuda
