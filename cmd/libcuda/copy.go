package main

import "C"

import "github.com/cuasync/cuasync/internal/driver"

// Addresses decide a copy's direction. The calls that name a side as device
// memory also check that the device can reach it.
const (
	toDevice = 1 << iota
	fromDevice
)

func (c *context) copy(dst, src uintptr, bytes uint64, sides int, s driver.Stream) error {
	unreachable := func(side int, p uintptr) bool {
		if sides&side == 0 || bytes == 0 {
			return false
		}
		_, ok := emulator.Load().AllocationAt(driver.Ptr(p))
		return !ok
	}
	if unreachable(toDevice, dst) || unreachable(fromDevice, src) {
		return driver.ErrInvalidValue.Errorf("cannot copy %d bytes from %#x to %#x: the device's side is in no live allocation", bytes, src, dst)
	}
	return c.Copy(driver.Ptr(dst), driver.Ptr(src), bytes, s)
}

// blocking runs a body on the legacy stream, and waits for it.
func blocking(body func(c *context, s driver.Stream) error) result {
	return inCurrent(func(c *context) error {
		if err := body(c, 0); err != nil {
			return err
		}
		return c.SynchronizeStream(0)
	})
}

func copier(dst, src uintptr, bytes uint64, sides int) func(*context, driver.Stream) error {
	return func(c *context, s driver.Stream) error { return c.copy(dst, src, bytes, sides, s) }
}

//export goMemcpy
func goMemcpy(dst, src uintptr, bytes uint64) result { return blocking(copier(dst, src, bytes, 0)) }

//export goMemcpyAsync
func goMemcpyAsync(dst, src uintptr, bytes uint64, stream uintptr) result {
	return onStream(stream, copier(dst, src, bytes, 0))
}

//export goMemcpyHtoD_v2
func goMemcpyHtoD_v2(dst, src uintptr, bytes uint64) result {
	return blocking(copier(dst, src, bytes, toDevice))
}

//export goMemcpyHtoDAsync_v2
func goMemcpyHtoDAsync_v2(dst, src uintptr, bytes uint64, stream uintptr) result {
	return onStream(stream, copier(dst, src, bytes, toDevice))
}

//export goMemcpyDtoH_v2
func goMemcpyDtoH_v2(dst, src uintptr, bytes uint64) result {
	return blocking(copier(dst, src, bytes, fromDevice))
}

//export goMemcpyDtoHAsync_v2
func goMemcpyDtoHAsync_v2(dst, src uintptr, bytes uint64, stream uintptr) result {
	return onStream(stream, copier(dst, src, bytes, fromDevice))
}

// Copies between device addresses, and fills, do not wait for the device.
//
//export goMemcpyDtoD_v2
func goMemcpyDtoD_v2(dst, src uintptr, bytes uint64) result {
	return goMemcpyDtoDAsync_v2(dst, src, bytes, 0)
}

//export goMemcpyDtoDAsync_v2
func goMemcpyDtoDAsync_v2(dst, src uintptr, bytes uint64, stream uintptr) result {
	return onStream(stream, copier(dst, src, bytes, toDevice|fromDevice))
}

//export goMemcpyPeer
func goMemcpyPeer(dst, dstContext, src, srcContext uintptr, bytes uint64) result {
	return blocking(copier(dst, src, bytes, toDevice|fromDevice))
}

//export goMemcpyPeerAsync
func goMemcpyPeerAsync(dst, dstContext, src, srcContext uintptr, bytes uint64, stream uintptr) result {
	return goMemcpyDtoDAsync_v2(dst, src, bytes, stream)
}

func filler(dst uintptr, value uint32, width int, count uint64) func(*context, driver.Stream) error {
	return func(c *context, s driver.Stream) error { return c.Fill(driver.Ptr(dst), value, width, count, s) }
}

// fillNow waits only if the host can see the memory, as the driver does.
func fillNow(dst uintptr, value uint32, width int, count uint64) result {
	return inCurrent(func(c *context) error {
		if err := c.Fill(driver.Ptr(dst), value, width, count, 0); err != nil {
			return err
		}
		if a, _ := emulator.Load().AllocationAt(driver.Ptr(dst)); a.Kind == driver.DeviceMemory {
			return nil
		}
		return c.SynchronizeStream(0)
	})
}

//export goMemsetD8_v2
func goMemsetD8_v2(dst uintptr, value uint8, count uint64) result {
	return fillNow(dst, uint32(value), 1, count)
}

//export goMemsetD16_v2
func goMemsetD16_v2(dst uintptr, value uint16, count uint64) result {
	return fillNow(dst, uint32(value), 2, count)
}

//export goMemsetD32_v2
func goMemsetD32_v2(dst uintptr, value uint32, count uint64) result {
	return fillNow(dst, value, 4, count)
}

//export goMemsetD8Async
func goMemsetD8Async(dst uintptr, value uint8, count uint64, stream uintptr) result {
	return onStream(stream, filler(dst, uint32(value), 1, count))
}

//export goMemsetD16Async
func goMemsetD16Async(dst uintptr, value uint16, count uint64, stream uintptr) result {
	return onStream(stream, filler(dst, uint32(value), 2, count))
}

//export goMemsetD32Async
func goMemsetD32Async(dst uintptr, value uint32, count uint64, stream uintptr) result {
	return onStream(stream, filler(dst, value, 4, count))
}
