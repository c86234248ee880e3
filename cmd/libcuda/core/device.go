package core

import "C"

import (
	"fmt"
	"regexp"
	"strconv"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

//export goDeviceGetCount
func goDeviceGetCount(count *int32) result {
	return Call(func(*Thread) error { return Store(count, int32(len(primaries))) })
}

//export goDeviceGet
func goDeviceGet(device *int32, ordinal int32) result {
	return OnDevice(ordinal, func(*Context) error { return Store(device, ordinal) })
}

//export goDeviceGetName
func goDeviceGetName(name *byte, size, device int32) result {
	return describeDevice(name, size, device, func(c *Context) string { return c.Info().Name })
}

func describeDevice(buffer *byte, size, device int32, text func(primary *Context) string) result {
	return OnDevice(device, func(c *Context) error {
		if buffer == nil || size <= 0 {
			return driver.ErrInvalidValue
		}
		StoreText(buffer, int(size), text(c))
		return nil
	})
}

//export goDeviceGetUuid
func goDeviceGetUuid(uuid unsafe.Pointer, device int32) result {
	return OnDevice(device, func(*Context) error {
		id := [16]byte{15: byte(device)}
		copy(id[:], "cuasync-emu")
		return Store((*[16]byte)(uuid), id)
	})
}

// Each device sits on the PCI bus of its number.
//
//export goDeviceGetPCIBusId
func goDeviceGetPCIBusId(text *byte, size, device int32) result {
	return describeDevice(text, size, device, func(*Context) string { return fmt.Sprintf("0000:%02X:00.0", device) })
}

// pciAddress matches [domain:]bus:device[.function], with all but the bus zero.
var pciAddress = regexp.MustCompile(`^(?:0+:)?([[:xdigit:]]+):0+(?:\.0)?$`)

//export goDeviceGetByPCIBusId
func goDeviceGetByPCIBusId(device *int32, text *byte) result {
	ordinal := int32(-1)
	if match := pciAddress.FindStringSubmatch(GoString(text)); match != nil {
		bus, _ := strconv.ParseInt(match[1], 16, 32) // too large a number stays too large
		ordinal = int32(bus)
	}
	return goDeviceGet(device, ordinal)
}

//export goDeviceTotalMem_v2
func goDeviceTotalMem_v2(bytes *uint64, device int32) result {
	return OnDevice(device, func(c *Context) error { return Store(bytes, c.Info().MemoryBytes) })
}

//export goDeviceComputeCapability
func goDeviceComputeCapability(major, minor *int32, device int32) result {
	return OnDevice(device, func(c *Context) error {
		if err := Store(major, int32(c.Info().Major)); err != nil {
			return err
		}
		return Store(minor, int32(c.Info().Minor))
	})
}

//export goDeviceCanAccessPeer
func goDeviceCanAccessPeer(can *int32, device, peer int32) result {
	if r := OnDevice(peer, func(*Context) error { return nil }); r != result(driver.Success) {
		return r
	}
	return OnDevice(device, func(*Context) error { return Store(can, Truth(device != peer)) })
}

//export goDeviceGetP2PAttribute
func goDeviceGetP2PAttribute(value *int32, attribute, device, peer int32) result {
	const performanceRank, last = 1, 4 // the others say whether access, atomics and arrays work
	if attribute < performanceRank || attribute > last {
		return result(driver.ErrInvalidValue)
	}
	r := goDeviceCanAccessPeer(value, device, peer)
	switch {
	case r != result(driver.Success):
	case device == peer:
		return result(driver.ErrInvalidDevice)
	case attribute == performanceRank:
		*value = 0
	}
	return r
}

//export goDeviceGetAttribute
func goDeviceGetAttribute(value *int32, attribute, device int32) result {
	return OnDevice(device, func(c *Context) error {
		const lastAttribute = 143
		if attribute < 1 || attribute > lastAttribute {
			return driver.ErrInvalidValue
		}
		return Store(value, int32(deviceAttributes(c)[attribute]))
	})
}

// deviceAttributes maps CUdevice_attribute to values. Those left out are zero,
// which says that the device lacks the feature.
func deviceAttributes(c *Context) map[int32]int {
	info := c.Info()
	return map[int32]int{
		1:   info.MaxThreads,
		2:   int(info.MaxBlock.X),
		3:   int(info.MaxBlock.Y),
		4:   int(info.MaxBlock.Z),
		5:   int(info.MaxGrid.X),
		6:   int(info.MaxGrid.Y),
		7:   int(info.MaxGrid.Z),
		8:   info.SharedBytes,
		9:   64 << 10,  // TOTAL_CONSTANT_MEMORY
		10:  32,        // WARP_SIZE
		11:  1<<31 - 1, // MAX_PITCH
		12:  64 << 10,  // MAX_REGISTERS_PER_BLOCK
		13:  1_000_000, // CLOCK_RATE, in kHz
		14:  512,       // TEXTURE_ALIGNMENT, which programs pad their rows to
		15:  1,         // GPU_OVERLAP
		16:  info.Multiprocessors,
		19:  1,           // CAN_MAP_HOST_MEMORY
		31:  1,           // CONCURRENT_KERNELS
		33:  c.Ordinal(), // PCI_BUS_ID
		36:  2_619_000,   // MEMORY_CLOCK_RATE, in kHz
		37:  5120,        // GLOBAL_MEMORY_BUS_WIDTH, in bits
		38:  50 << 20,    // L2_CACHE_SIZE
		39:  simt.ThreadsPerMultiprocessor,
		40:  2, // ASYNC_ENGINE_COUNT
		41:  1, // UNIFIED_ADDRESSING
		75:  info.Major,
		76:  info.Minor,
		78:  1, // STREAM_PRIORITIES_SUPPORTED
		81:  simt.SharedPerMultiprocessor,
		82:  64 << 10, // MAX_REGISTERS_PER_MULTIPROCESSOR
		83:  1,        // MANAGED_MEMORY
		89:  1,        // CONCURRENT_MANAGED_ACCESS
		91:  1,        // CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM
		95:  1,        // COOPERATIVE_LAUNCH
		97:  info.SharedBytesOptedIn,
		99:  1, // HOST_REGISTER_SUPPORTED
		106: simt.BlocksPerMultiprocessor,
		111: simt.ReservedSharedPerBlock,
		113: 1, // READ_ONLY_HOST_REGISTER_SUPPORTED
		115: 1, // MEMORY_POOLS_SUPPORTED
		120: 1, // CLUSTER_LAUNCH
		127: 1, // TENSOR_MAP_ACCESS_SUPPORTED
		142: 1, // HOST_NUMA_MEMORY_POOLS_SUPPORTED
	}
}

//export goDevicePrimaryCtxRetain
func goDevicePrimaryCtxRetain(handle *uintptr, device int32) result {
	return OnDevice(device, func(c *Context) error {
		return Create(handle, func() (uintptr, error) {
			c.Retain()
			return c.handle, nil
		})
	})
}

//export goDevicePrimaryCtxRelease_v2
func goDevicePrimaryCtxRelease_v2(device int32) result {
	return OnDevice(device, func(c *Context) error {
		_, err := c.Release()
		return err
	})
}

//export goDevicePrimaryCtxReset_v2
func goDevicePrimaryCtxReset_v2(device int32) result {
	return OnDevice(device, func(c *Context) error {
		c.Reset()
		c.announceReset()
		return nil
	})
}

//export goDevicePrimaryCtxSetFlags_v2
func goDevicePrimaryCtxSetFlags_v2(device int32, flags uint32) result {
	return OnDevice(device, func(c *Context) error { return c.setFlags(flags) })
}

//export goDevicePrimaryCtxGetState
func goDevicePrimaryCtxGetState(device int32, flags *uint32, active *int32) result {
	return OnDevice(device, func(c *Context) error {
		StoreIfWanted(flags, c.flags.Load())
		return Store(active, Truth(c.Active()))
	})
}
