//go:build linux

package nvidia

// #include "calls.h"
import "C"

import (
	"cmp"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
)

// context implements [driver.Context] over a CUcontext.
type context struct {
	bind    C.nv_context
	device  C.int
	info    driver.Info
	closed  atomic.Bool
	layouts layouts
}

func (c *context) Info() *driver.Info { return &c.info }

func (c *context) Synchronize() error {
	return check("cuCtxSynchronize", C.nv_synchronize(c.bind))
}

// Close may be repeated: a second release would drop the host program's own
// reference to the primary context.
func (c *context) Close() error {
	if c.closed.Swap(true) || !bool(c.bind.primary) {
		return nil
	}
	return released("cuDevicePrimaryCtxRelease", C.nv_release(c.device))
}

var _ driver.PeerConnector = (*context)(nil)

func (c *context) ConnectPeer(other driver.Context) error {
	peer, ours := other.(*context)
	if !ours {
		return nil
	}
	if can, err := value[int]("cuDeviceCanAccessPeer", C.nv_can_access_peer(c.device, peer.device)); can == 0 {
		return err
	}
	result := C.nv_enable_peer(c.bind, peer.bind)
	if code := driver.Code(result); code == driver.ErrPeerAccessAlreadyEnabled || code == driver.ErrTooManyPeers {
		return nil
	}
	return check("cuCtxEnablePeerAccess", result)
}

func describe(device C.int) (driver.Info, error) {
	name := make([]byte, 256)
	if err := check("cuDeviceGetName", C.nv_device_name(device, chars(name), C.int(len(name)))); err != nil {
		return driver.Info{}, err
	}
	memory, failed := value[uint64]("cuDeviceTotalMem", C.nv_device_memory(device))
	attribute := func(a C.nv_enum) int {
		n, err := value[int]("cuDeviceGetAttribute", C.nv_device_attribute(device, a))
		failed = cmp.Or(failed, err)
		return n
	}
	extent := func(x, y, z C.nv_enum) driver.Dim {
		return driver.Dim{X: uint32(attribute(x)), Y: uint32(attribute(y)), Z: uint32(attribute(z))}
	}
	info := driver.Info{
		Name:            unix.ByteSliceToString(name),
		Major:           attribute(C.NV_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
		Minor:           attribute(C.NV_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
		Multiprocessors: attribute(C.NV_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
		MemoryBytes:     memory,
		MaxGrid: extent(C.NV_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X,
			C.NV_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, C.NV_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z),
		MaxBlock: extent(C.NV_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X,
			C.NV_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, C.NV_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z),
		MaxThreads:         attribute(C.NV_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
		SharedBytes:        attribute(C.NV_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
		SharedBytesOptedIn: attribute(C.NV_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
		ReachesPageable:    attribute(C.NV_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0,
		QueueDepth:         driver.HardwareQueueDepth,
	}
	// A GPU that offers no opt-in may report zero for it.
	info.SharedBytesOptedIn = max(info.SharedBytesOptedIn, info.SharedBytes)
	return info, failed
}
