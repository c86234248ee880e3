package memory

import "C"

import (
	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
)

// Addresses decide a copy's direction. The calls that name a side as device
// memory also check that the device can reach it.
const (
	toDevice = 1 << iota
	fromDevice
)

func queueCopy(c *core.Context, dst, src uintptr, bytes uint64, sides int, s driver.Stream) error {
	unreachable := func(side int, p uintptr) bool {
		if sides&side == 0 || bytes == 0 {
			return false
		}
		_, ok := core.Driver().AllocationAt(driver.Ptr(p))
		return !ok
	}
	if unreachable(toDevice, dst) || unreachable(fromDevice, src) {
		return driver.ErrInvalidValue.Errorf("cannot copy %d bytes from %#x to %#x: the device's side is in no live allocation", bytes, src, dst)
	}
	return c.Copy(driver.Ptr(dst), driver.Ptr(src), bytes, s)
}

// streamWork queues work on a stream.
type streamWork func(c *core.Context, s driver.Stream) error

// blocking queues work on the default stream, and waits for it.
func blocking(work streamWork) result {
	return core.InCurrentOn(core.DefaultStream, func(c *core.Context, s driver.Stream) error {
		if err := work(c, s); err != nil {
			return err
		}
		return c.SynchronizeStream(s)
	})
}

func copier(dst, src uintptr, bytes uint64, sides int) streamWork {
	return func(c *core.Context, s driver.Stream) error { return queueCopy(c, dst, src, bytes, sides, s) }
}

//export goMemcpy
func goMemcpy(dst, src uintptr, bytes uint64) result { return blocking(copier(dst, src, bytes, 0)) }

//export goMemcpyAsync
func goMemcpyAsync(dst, src uintptr, bytes uint64, stream uintptr) result {
	return core.OnStream(stream, copier(dst, src, bytes, 0))
}

//export goMemcpyHtoD_v2
func goMemcpyHtoD_v2(dst, src uintptr, bytes uint64) result {
	return blocking(copier(dst, src, bytes, toDevice))
}

//export goMemcpyHtoDAsync_v2
func goMemcpyHtoDAsync_v2(dst, src uintptr, bytes uint64, stream uintptr) result {
	return core.OnStream(stream, copier(dst, src, bytes, toDevice))
}

//export goMemcpyDtoH_v2
func goMemcpyDtoH_v2(dst, src uintptr, bytes uint64) result {
	return blocking(copier(dst, src, bytes, fromDevice))
}

//export goMemcpyDtoHAsync_v2
func goMemcpyDtoHAsync_v2(dst, src uintptr, bytes uint64, stream uintptr) result {
	return core.OnStream(stream, copier(dst, src, bytes, fromDevice))
}

// Copies between device addresses do not wait for the device.
//
//export goMemcpyDtoD_v2
func goMemcpyDtoD_v2(dst, src uintptr, bytes uint64) result {
	return goMemcpyDtoDAsync_v2(dst, src, bytes, core.DefaultStream)
}

//export goMemcpyDtoDAsync_v2
func goMemcpyDtoDAsync_v2(dst, src uintptr, bytes uint64, stream uintptr) result {
	return core.OnStream(stream, copier(dst, src, bytes, toDevice|fromDevice))
}

//export goMemcpyPeer
func goMemcpyPeer(dst, dstContext, src, srcContext uintptr, bytes uint64) result {
	return blocking(copier(dst, src, bytes, toDevice|fromDevice))
}

//export goMemcpyPeerAsync
func goMemcpyPeerAsync(dst, dstContext, src, srcContext uintptr, bytes uint64, stream uintptr) result {
	return goMemcpyDtoDAsync_v2(dst, src, bytes, stream)
}
