package memory

import "C"

import (
	"cmp"
	"math/bits"
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
)

// array is a CUarray: dense rows in device memory. Copies can use it; kernels
// cannot, as there are no textures or surfaces.
type array struct {
	descriptor arrayDescriptor3D
	memory     driver.Ptr
	rowBytes   uint64
	context    *core.Context
}

var arrays core.Table[uintptr, *array]

func init() {
	core.OnReset(func(c *core.Context) { arrays.DeleteFunc(func(_ uintptr, a *array) bool { return a.context == c }) })
}

func findArray(c *core.Context, handle uintptr) (*array, error) {
	if a, ok := arrays.Get(handle); ok && a.context == c {
		return a, nil
	}
	return nil, driver.ErrInvalidHandle.Errorf("%#x is not a live array of the current context", handle)
}

// These mirror CUDA_ARRAY_DESCRIPTOR and CUDA_ARRAY3D_DESCRIPTOR.
type (
	arrayDescriptor2D struct {
		width, height    uint64
		format, channels uint32
	}
	arrayDescriptor3D struct {
		width, height, depth    uint64
		format, channels, flags uint32
	}
)

// channelBytes is indexed by CUarray_format.
var channelBytes = map[uint32]uint64{0x01: 1, 0x02: 2, 0x03: 4, 0x08: 1, 0x09: 2, 0x0a: 4, 0x10: 2, 0x20: 4}

func createArray(handle *uintptr, d arrayDescriptor3D) result {
	return core.InCurrent(func(c *core.Context) error {
		const maxSide = 1 << 17
		if channelBytes[d.format] == 0 || bits.OnesCount32(d.channels) != 1 || d.channels > 4 || max(d.width, d.height, d.depth) > maxSide {
			return driver.ErrInvalidValue
		}
		return core.Create(handle, func() (_ uintptr, err error) {
			a := &array{context: c, descriptor: d, rowBytes: d.width * channelBytes[d.format] * uint64(d.channels)}
			if a.memory, err = c.Alloc(driver.DeviceMemory, a.rowBytes*cmp.Or(d.height, 1)*cmp.Or(d.depth, 1)); err != nil {
				return 0, err
			}
			h := core.NewHandle()
			arrays.Set(h, a)
			return h, nil
		})
	})
}

//export goArrayCreate_v2
func goArrayCreate_v2(handle *uintptr, descriptor unsafe.Pointer) result {
	d := cmp.Or((*arrayDescriptor2D)(descriptor), &arrayDescriptor2D{})
	return createArray(handle, arrayDescriptor3D{width: d.width, height: d.height, format: d.format, channels: d.channels})
}

//export goArray3DCreate_v2
func goArray3DCreate_v2(handle *uintptr, descriptor unsafe.Pointer) result {
	return createArray(handle, *cmp.Or((*arrayDescriptor3D)(descriptor), &arrayDescriptor3D{}))
}

func onArray(handle uintptr, body func(*core.Context, *array) error) result {
	return core.InCurrent(func(c *core.Context) error {
		a, err := findArray(c, handle)
		if err != nil {
			return err
		}
		return body(c, a)
	})
}

//export goArrayGetDescriptor_v2
func goArrayGetDescriptor_v2(descriptor unsafe.Pointer, handle uintptr) result {
	return onArray(handle, func(_ *core.Context, a *array) error {
		d := a.descriptor
		return core.Store((*arrayDescriptor2D)(descriptor), arrayDescriptor2D{d.width, d.height, d.format, d.channels})
	})
}

//export goArray3DGetDescriptor_v2
func goArray3DGetDescriptor_v2(descriptor unsafe.Pointer, handle uintptr) result {
	return onArray(handle, func(_ *core.Context, a *array) error {
		return core.Store((*arrayDescriptor3D)(descriptor), a.descriptor)
	})
}

//export goArrayDestroy
func goArrayDestroy(handle uintptr) result {
	return onArray(handle, func(c *core.Context, a *array) error {
		arrays.Take(handle)
		return c.Free(driver.DeviceMemory, a.memory)
	})
}

// arraySide is one side of a copy in one dimension: an address, or an offset in an array.
type arraySide struct {
	array  uintptr // zero for an address
	offset uint64
}

func addressOf(c *core.Context, side arraySide) (uintptr, error) {
	if side.array == 0 {
		return uintptr(side.offset), nil
	}
	a, err := findArray(c, side.array)
	if err != nil {
		return 0, err
	}
	if side.offset > a.rowBytes {
		return 0, driver.ErrInvalidValue.Errorf("offset %d is outside an array of %d bytes", side.offset, a.rowBytes)
	}
	return uintptr(a.memory) + uintptr(side.offset), nil
}

func arrayCopier(to, from arraySide, bytes uint64) streamWork {
	return func(c *core.Context, s driver.Stream) error {
		dst, err := addressOf(c, to)
		if err != nil {
			return err
		}
		src, err := addressOf(c, from)
		if err != nil {
			return err
		}
		return queueCopy(c, dst, src, bytes, 0, s)
	}
}

//export goMemcpyAtoA_v2
func goMemcpyAtoA_v2(dst uintptr, dstOffset uint64, src uintptr, srcOffset, bytes uint64) result {
	return blocking(arrayCopier(arraySide{dst, dstOffset}, arraySide{src, srcOffset}, bytes))
}

//export goMemcpyAtoH_v2
func goMemcpyAtoH_v2(dst uint64, src uintptr, offset, bytes uint64) result {
	return goMemcpyAtoA_v2(0, dst, src, offset, bytes)
}

//export goMemcpyHtoA_v2
func goMemcpyHtoA_v2(dst uintptr, offset, src, bytes uint64) result {
	return goMemcpyAtoA_v2(dst, offset, 0, src, bytes)
}

//export goMemcpyAtoHAsync_v2
func goMemcpyAtoHAsync_v2(dst uint64, src uintptr, offset, bytes uint64, stream uintptr) result {
	return core.OnStream(stream, arrayCopier(arraySide{0, dst}, arraySide{src, offset}, bytes))
}

//export goMemcpyHtoAAsync_v2
func goMemcpyHtoAAsync_v2(dst uintptr, offset, src, bytes uint64, stream uintptr) result {
	return core.OnStream(stream, arrayCopier(arraySide{dst, offset}, arraySide{0, src}, bytes))
}
