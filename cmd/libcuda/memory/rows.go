package memory

import "C"

import (
	"cmp"
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
)

// A three-dimensional copy is made a plane at a time.

// These mirror CUDA_MEMCPY2D and CUDA_MEMCPY3D.
type (
	place struct {
		memoryType          uint32
		host, device, array uintptr
	}
	side2D struct {
		x, y uint64
		place
		pitch uint64
	}
	copy2D struct {
		src, dst      side2D
		width, height uint64
	}
	side3D struct {
		x, y, z, _ uint64
		place
		_             uintptr
		pitch, height uint64
	}
	copy3D struct {
		src, dst             side3D
		width, height, depth uint64
	}
)

func (s side2D) lift() side3D { return side3D{x: s.x, y: s.y, place: s.place, pitch: s.pitch} }

// rowAddresses returns a function that gives the address of each row on one side.
func rowAddresses(c *core.Context, s side3D, box *copy3D) (func(y, z uint64) uintptr, error) {
	base := s.device
	switch s.memoryType {
	case deviceMemory, unifiedMemory:
	case hostMemory:
		base = s.host
	case arrayMemory:
		a, err := findArray(c, s.array)
		if err != nil {
			return nil, err
		}
		base, s.pitch, s.height = uintptr(a.memory), a.rowBytes, cmp.Or(a.descriptor.height, 1)
	default:
		return nil, driver.ErrInvalidValue.Errorf("%d is no memory type", s.memoryType)
	}
	if box.height*box.depth > 1 && s.x+box.width > s.pitch || box.depth > 1 && s.y+box.height > s.height {
		return nil, driver.ErrInvalidValue.Errorf("a copy of %d rows of %d bytes exceeds the pitch, %d, or the height, %d", box.height, box.width, s.pitch, s.height)
	}
	return func(y, z uint64) uintptr { return base + uintptr(((s.z+z)*s.height+s.y+y)*s.pitch+s.x) }, nil
}

func boxCopier(box *copy3D) streamWork {
	return func(c *core.Context, s driver.Stream) error {
		if box == nil {
			return driver.ErrInvalidValue
		}
		src, err := rowAddresses(c, box.src, box)
		if err != nil {
			return err
		}
		dst, err := rowAddresses(c, box.dst, box)
		if err != nil || box.width == 0 || box.height == 0 {
			return err
		}
		for z := range box.depth {
			plane := driver.Rows{
				Dst: driver.Ptr(dst(0, z)), DstPitch: uint64(dst(1, z) - dst(0, z)),
				Src: driver.Ptr(src(0, z)), SrcPitch: uint64(src(1, z) - src(0, z)),
				Bytes: box.width, Count: box.height,
			}
			if err := c.CopyRows(plane, s); err != nil {
				return err
			}
		}
		return nil
	}
}

func lift(p unsafe.Pointer) *copy3D {
	flat := (*copy2D)(p)
	if flat == nil {
		return nil
	}
	return &copy3D{src: flat.src.lift(), dst: flat.dst.lift(), width: flat.width, height: flat.height, depth: 1}
}

//export goMemcpy2D_v2
func goMemcpy2D_v2(p unsafe.Pointer) result { return blocking(boxCopier(lift(p))) }

//export goMemcpy2DUnaligned_v2
func goMemcpy2DUnaligned_v2(p unsafe.Pointer) result { return goMemcpy2D_v2(p) }

//export goMemcpy2DAsync_v2
func goMemcpy2DAsync_v2(p unsafe.Pointer, stream uintptr) result {
	return core.OnStream(stream, boxCopier(lift(p)))
}

//export goMemcpy3D_v2
func goMemcpy3D_v2(p unsafe.Pointer) result { return blocking(boxCopier((*copy3D)(p))) }

//export goMemcpy3DAsync_v2
func goMemcpy3DAsync_v2(p unsafe.Pointer, stream uintptr) result {
	return core.OnStream(stream, boxCopier((*copy3D)(p)))
}
