//go:build gorgonia

package gorgonia

import (
	"unsafe"

	"gorgonia.org/cu"

	"github.com/cuasync/cuasync/cuda"
)

// Device makes a device that works in ctx; for a *cu.Ctx, pass its CUDAContext().
// It may be used from any goroutine, and leaves each thread's current context as
// it was. See [cuda.WrapContext].
func Device(ctx cu.CUContext) (*cuda.Device, error) { return cuda.WrapContext(handle(ctx)) }

// Stream makes a stream that queues its work on s, which may be cu.NoStream, in
// order with the program's own calls. See [cuda.Device.WrapStream].
func Stream(d *cuda.Device, s cu.Stream) (*cuda.Stream, error) { return d.WrapStream(handle(s)) }

// Event makes an awaitable for what e last recorded. See [cuda.Device.WrapEvent].
func Event(d *cuda.Device, e cu.Event) (*cuda.Event, error) { return d.WrapEvent(handle(e)) }

// Kernel makes a kernel from f; the name is for messages and traces. See
// [cuda.Device.WrapKernel].
func Kernel(d *cuda.Device, f cu.Function, name string) (*cuda.Kernel, error) {
	return d.WrapKernel(handle(f), name)
}

// Buffer views n elements at p. See [cuda.WrapMemory].
func Buffer[T cuda.Elem](d *cuda.Device, p cu.DevicePtr, n int) (cuda.Buffer[T], error) {
	return cuda.WrapMemory[T](d, uintptr(p), n)
}

// DevicePtr is the address of a buffer, for gorgonia.org/cu's calls. The pool does
// not see those calls: let them finish before freeing the buffer.
func DevicePtr[T cuda.Elem](b cuda.Buffer[T]) cu.DevicePtr { return cu.DevicePtr(b.Addr()) }

// handle reads the driver's handle, which is the one field of each of these types
// and is not exported.
func handle[T cu.CUContext | cu.Stream | cu.Event | cu.Function](object T) uintptr {
	return *(*uintptr)(unsafe.Pointer(&object))
}

// The build fails here if a release of gorgonia.org/cu adds a field.
var _ = [1]int{}[unsafe.Sizeof(cu.CUContext{})+unsafe.Sizeof(cu.Stream{})+
	unsafe.Sizeof(cu.Event{})+unsafe.Sizeof(cu.Function{})-4*unsafe.Sizeof(uintptr(0))]
