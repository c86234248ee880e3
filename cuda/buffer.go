package cuda

import (
	"cmp"
	"fmt"
	"math"

	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/plain"
)

// Buffer is an array of T that kernels can reach. Like a slice it is a view:
// copies of it name the same memory, and freeing one frees them all. The garbage
// collector never frees it: call [Buffer.Free], or close its device. The zero value is
// empty, and is a null pointer to a kernel.
type Buffer[T Elem] struct {
	owner   *resource // nil for the zero value
	address driver.Ptr
	length  int
	whole   bool // an allocation, rather than a part of one or a global
}

// Alloc takes n uninitialized elements of device memory from the device's pool, which
// keeps freed memory for reuse. They are ready for later work on s; another stream must
// first wait for an event recorded on s. For n = 0 the result is the zero Buffer.
//
// Alloc normally does not block. But freed memory cannot be reused until the work before
// the free is done, and Alloc waits for that work if memory has run out or too much is in
// that state: over 256 MiB, and over twice the most that has been allocated at once. So a
// loop that runs ahead of the device cannot use up memory.
func Alloc[T Elem](s *Stream, n int) (Buffer[T], error) {
	return alloc[T](s, driver.DeviceMemory, n)
}

// AllocPinned is like [Alloc] for page-locked host memory, which devices copy
// fastest and can also address. [Buffer.Host] may use it at once.
func AllocPinned[T Elem](s *Stream, n int) (Buffer[T], error) {
	return alloc[T](s, driver.PinnedMemory, n)
}

// AllocManaged is like [AllocPinned] for memory that the driver moves between the host
// and the devices on demand. [Buffer.Host] may use it at once.
func AllocManaged[T Elem](s *Stream, n int) (Buffer[T], error) {
	return alloc[T](s, driver.ManagedMemory, n)
}

// Upload is [Alloc] followed by [Buffer.Write].
func Upload[T Elem](s *Stream, src []T) (Buffer[T], error) {
	b, err := Alloc[T](s, len(src))
	if err != nil {
		return b, err
	}
	if err := b.Write(s, src); err != nil {
		_ = b.Free() // fails only as the write did
		return Buffer[T]{}, err
	}
	return b, nil
}

func alloc[T Elem](s *Stream, kind driver.MemoryKind, n int) (Buffer[T], error) {
	if err := checkLength[T](n); err != nil || n == 0 {
		return Buffer[T]{}, err
	}
	if !s.device.enter() {
		return Buffer[T]{}, errDeviceClosed
	}
	defer s.device.leave()
	block, err := s.inner.Alloc(kind, uint64(n*sizeOf[T]()))
	if err != nil {
		return Buffer[T]{}, err
	}
	block.Claim()
	// Freeing on the same stream lets its next Alloc reuse the block at once.
	stream := s.inner
	if s.capture != nil {
		stream = s.device.inner.NewStream()
	}
	return bufferOf[T](s.device, block, n, stream), nil
}

// bufferOf makes the buffer that owns a block, and that frees it on the given stream.
func bufferOf[T Elem](d *Device, block *device.Block, n int, stream *device.Stream) Buffer[T] {
	class := hostMemory
	if block.Kind() == driver.DeviceMemory {
		class = deviceMemory
	}
	owner := newResource(d, class, func() error { return stream.Free(block) })
	return Buffer[T]{owner: owner, address: block.Ptr(), length: n, whole: true}
}

// AdoptMemory takes over an allocation of n elements that lowered code in this program
// made with gpu.alloc. [Buffer.Free] then frees it, and the lowered code must not.
// Memory that already belongs to a Buffer is refused. Package cuda/lowered calls this
// for a memref.
func AdoptMemory[T Elem](address uintptr, n int) (Buffer[T], error) {
	r, err := DefaultRuntime()
	if err = cmp.Or(err, checkLength[T](n)); err != nil {
		return Buffer[T]{}, err
	}
	block := r.inner.BlockAt(driver.Ptr(address))
	if block == nil || block.Bytes() < uint64(n*sizeOf[T]()) {
		return Buffer[T]{}, invalid("%#x is not the start of %d elements from gpu.alloc", address, n)
	}
	d, err := r.Device(block.Ordinal())
	if err != nil {
		return Buffer[T]{}, err
	}
	if !block.Claim() {
		return Buffer[T]{}, invalid("the memory at %#x already belongs to a Buffer; use that one", address)
	}
	return bufferOf[T](d, block, n, d.inner.NewStream()), nil
}

func checkLength[T Elem](n int) error {
	if err := plain.Check[T](); err != nil {
		return err
	}
	if n < 0 {
		return invalid("a buffer cannot have %d elements", n)
	}
	if n > math.MaxInt/sizeOf[T]() {
		return driver.ErrOutOfMemory.Errorf("%d elements of %d bytes exceed the address space", n, sizeOf[T]())
	}
	return nil
}

// Free gives the buffer back to the pool, and does not block. The memory is not
// reused until all the work queued so far, on any stream, is done with it, and
// every graph that names it is closed. A second Free returns [ErrFreed]. A part of a
// buffer, or a [Global], cannot be freed.
func (b Buffer[T]) Free() error {
	if b.owner == nil {
		return nil
	}
	if !b.whole {
		return invalid("only a whole allocation can be freed, not a slice of one or a module's global")
	}
	if owned, err := b.owner.retire(); owned {
		return err
	}
	return ErrFreed
}

// Err is nil while the buffer can be used. Otherwise it is [ErrFreed], or says that
// its module is closed, or is its device's error.
func (b Buffer[T]) Err() error {
	switch {
	case b.owner == nil:
		return nil
	case b.owner.retired.Load():
		return b.owner.gone()
	default:
		return b.owner.device.Err()
	}
}

// Len is the number of elements.
func (b Buffer[T]) Len() int { return b.length }

// Addr is the address of the first element, for a pointer field in a kernel's
// struct. It is a plain number, so a launch cannot tell that it uses the buffer. Do not
// free the buffer before queuing the launch, or while a graph or another device may
// follow the pointer.
func (b Buffer[T]) Addr() uintptr { return uintptr(b.address) }

// Slice views the elements from low up to, but not including, high. As with a Go slice,
// bounds out of range panic.
func (b Buffer[T]) Slice(low, high int) Buffer[T] {
	if low < 0 || high < low || high > b.length {
		panic(fmt.Sprintf("cuda: slice bounds [%d:%d] out of range for a buffer of length %d", low, high, b.length))
	}
	b.whole = b.whole && high-low == b.length
	b.address += driver.Ptr(low * sizeOf[T]())
	b.length = high - low
	return b
}

// Host views a pinned or managed buffer as a slice, without copying or waiting. Wait for the
// work that uses the buffer before touching the slice, and do not touch it after
// Free or after closing the device.
func (b Buffer[T]) Host() ([]T, error) {
	if err := b.Err(); err != nil || b.owner == nil {
		return nil, err
	}
	if b.owner.class != hostMemory {
		return nil, invalid("the host cannot address device memory; use Read, or a pinned or managed buffer")
	}
	return hostSlice[T](b.address, b.length), nil
}

func (b Buffer[T]) bytes() uint64 { return uint64(b.length * sizeOf[T]()) }
