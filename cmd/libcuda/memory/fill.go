package memory

import "C"

import (
	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
)

// fill is a memset: rows of elements of 1, 2 or 4 bytes.
type fill struct {
	dst          uintptr
	value        uint32
	elementBytes int
	count        uint64 // of elements in a row
	rows, pitch  uint64
}

func (f fill) queue(c *core.Context, s driver.Stream) error {
	if f.rows > 1 && f.count > f.pitch/uint64(f.elementBytes) {
		return driver.ErrInvalidValue.Errorf("a row of %d elements of %d bytes exceeds the pitch, %d", f.count, f.elementBytes, f.pitch)
	}
	if f.count == 0 {
		f.rows = min(f.rows, 1)
	}
	for row := range f.rows {
		if err := c.Fill(driver.Ptr(f.dst+uintptr(row*f.pitch)), f.value, f.elementBytes, f.count, s); err != nil {
			return err
		}
	}
	return nil
}

// now fills on the default stream. As the driver does, it waits only if the host
// can see the memory.
func (f fill) now() result {
	return core.InCurrentOn(core.DefaultStream, func(c *core.Context, s driver.Stream) error {
		if err := f.queue(c, s); err != nil {
			return err
		}
		if a, _ := core.Driver().AllocationAt(driver.Ptr(f.dst)); a.Kind == driver.DeviceMemory {
			return nil
		}
		return c.SynchronizeStream(s)
	})
}

//export goMemsetD8_v2
func goMemsetD8_v2(dst uintptr, value uint8, count uint64) result {
	return fill{dst, uint32(value), 1, count, 1, 0}.now()
}

//export goMemsetD16_v2
func goMemsetD16_v2(dst uintptr, value uint16, count uint64) result {
	return fill{dst, uint32(value), 2, count, 1, 0}.now()
}

//export goMemsetD32_v2
func goMemsetD32_v2(dst uintptr, value uint32, count uint64) result {
	return fill{dst, value, 4, count, 1, 0}.now()
}

//export goMemsetD8Async
func goMemsetD8Async(dst uintptr, value uint8, count uint64, stream uintptr) result {
	return core.OnStream(stream, fill{dst, uint32(value), 1, count, 1, 0}.queue)
}

//export goMemsetD16Async
func goMemsetD16Async(dst uintptr, value uint16, count uint64, stream uintptr) result {
	return core.OnStream(stream, fill{dst, uint32(value), 2, count, 1, 0}.queue)
}

//export goMemsetD32Async
func goMemsetD32Async(dst uintptr, value uint32, count uint64, stream uintptr) result {
	return core.OnStream(stream, fill{dst, value, 4, count, 1, 0}.queue)
}

//export goMemsetD2D8_v2
func goMemsetD2D8_v2(dst uintptr, pitch uint64, value uint8, count, rows uint64) result {
	return fill{dst, uint32(value), 1, count, rows, pitch}.now()
}

//export goMemsetD2D16_v2
func goMemsetD2D16_v2(dst uintptr, pitch uint64, value uint16, count, rows uint64) result {
	return fill{dst, uint32(value), 2, count, rows, pitch}.now()
}

//export goMemsetD2D32_v2
func goMemsetD2D32_v2(dst uintptr, pitch uint64, value uint32, count, rows uint64) result {
	return fill{dst, value, 4, count, rows, pitch}.now()
}

//export goMemsetD2D8Async
func goMemsetD2D8Async(dst uintptr, pitch uint64, value uint8, count, rows uint64, stream uintptr) result {
	return core.OnStream(stream, fill{dst, uint32(value), 1, count, rows, pitch}.queue)
}

//export goMemsetD2D16Async
func goMemsetD2D16Async(dst uintptr, pitch uint64, value uint16, count, rows uint64, stream uintptr) result {
	return core.OnStream(stream, fill{dst, uint32(value), 2, count, rows, pitch}.queue)
}

//export goMemsetD2D32Async
func goMemsetD2D32Async(dst uintptr, pitch uint64, value uint32, count, rows uint64, stream uintptr) result {
	return core.OnStream(stream, fill{dst, value, 4, count, rows, pitch}.queue)
}
