package cuda

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
)

// Elem is a type that can be copied to a device as plain bytes: a number, or an
// array or struct of such. A type that holds a pointer, string or interface
// compiles, but is refused when used. Go lays out a struct as C does, so add
// padding only where the kernel's type asks for extra alignment.
type Elem interface{ comparable }

func sizeOf[T Elem]() int {
	var zero T
	return int(unsafe.Sizeof(zero))
}

// bytesOf views *v as bytes.
func bytesOf[T Elem](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), sizeOf[T]()) }

// sliceBytes views a slice as bytes.
func sliceBytes[T Elem](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*sizeOf[T]())
}

// hostSlice views pinned or managed memory, which lies outside Go's heap.
func hostSlice[T Elem](address driver.Ptr, length int) []T {
	return unsafe.Slice(*(**T)(unsafe.Pointer(&address)), length)
}
