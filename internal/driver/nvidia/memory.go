//go:build linux

package nvidia

// #include "calls.h"
import "C"

import "github.com/cuasync/cuasync/internal/driver"

func (c *context) Alloc(kind driver.MemoryKind, bytes uint64) (driver.Ptr, error) {
	switch kind {
	case driver.PinnedMemory:
		return value[driver.Ptr]("cuMemHostAlloc", C.nv_alloc_pinned(c.bind, C.size_t(bytes)))
	case driver.ManagedMemory:
		return value[driver.Ptr]("cuMemAllocManaged", C.nv_alloc_managed(c.bind, C.size_t(bytes)))
	default:
		return value[driver.Ptr]("cuMemAlloc", C.nv_alloc(c.bind, C.size_t(bytes)))
	}
}

func (c *context) Free(kind driver.MemoryKind, p driver.Ptr) error {
	if kind == driver.PinnedMemory {
		return released("cuMemFreeHost", C.nv_free_pinned(c.bind, C.uintptr_t(p)))
	}
	return released("cuMemFree", C.nv_free(c.bind, C.uintptr_t(p)))
}

func (c *context) MemoryInfo() (free, total uint64, err error) {
	r := C.nv_memory_info(c.bind)
	return uint64(r.value), uint64(r.size), check("cuMemGetInfo", r.result)
}

func (c *context) Register(p driver.Ptr, bytes uint64) error {
	const flags = C.NV_MEMHOSTREGISTER_PORTABLE | C.NV_MEMHOSTREGISTER_DEVICEMAP
	result := C.nv_register(c.bind, C.uintptr_t(p), C.size_t(bytes), flags)
	// Read-only pages, such as a program's constants, are refused without a flag.
	if code := driver.Code(result); code == driver.ErrInvalidValue || code == driver.ErrOperatingSystem {
		if C.nv_register(c.bind, C.uintptr_t(p), C.size_t(bytes), flags|C.NV_MEMHOSTREGISTER_READ_ONLY) == C.NV_SUCCESS {
			return nil
		}
	}
	return check("cuMemHostRegister", result)
}

func (c *context) Unregister(p driver.Ptr) error {
	return released("cuMemHostUnregister", C.nv_unregister(c.bind, C.uintptr_t(p)))
}

// Locate takes any refusal to mean pageable memory, which the driver knows nothing of.
func (c *context) Locate(p driver.Ptr) driver.Location {
	r := C.nv_locate(c.bind, C.uintptr_t(p))
	if r.result != C.NV_SUCCESS {
		return driver.Location{}
	}
	return driver.Location{OnDevice: r.value != C.NV_MEMORYTYPE_HOST, PinnedBytes: uint64(r.size)}
}

func (c *context) Copy(dst, src driver.Ptr, bytes uint64, s driver.Stream) error {
	return check("cuMemcpyAsync", C.nv_copy(c.bind, C.uintptr_t(dst), C.uintptr_t(src), C.size_t(bytes), C.uintptr_t(s)))
}

// CopyRows goes a row at a time if the driver refuses the pitches. It may do so for one
// above its limit, and within a device for one that cuMemAllocPitch did not choose.
func (c *context) CopyRows(r driver.Rows, s driver.Stream) error {
	result := C.nv_copy_rows(c.bind, C.uintptr_t(r.Dst), C.size_t(r.DstPitch), C.uintptr_t(r.Src), C.size_t(r.SrcPitch),
		C.size_t(r.Bytes), C.size_t(r.Count), C.uintptr_t(s))
	if driver.Code(result) != driver.ErrInvalidValue {
		return check("cuMemcpy2DAsync", result)
	}
	for i := range r.Count {
		dst, src := r.At(i)
		if err := c.Copy(dst, src, r.Bytes, s); err != nil {
			return err
		}
	}
	return nil
}

func (c *context) Fill(dst driver.Ptr, value uint32, width int, count uint64, s driver.Stream) error {
	if width != 1 && width != 2 && width != 4 {
		return driver.ErrInvalidValue.Errorf("a fill's elements have 1, 2 or 4 bytes, not %d", width)
	}
	return check("cuMemsetAsync",
		C.nv_fill(c.bind, C.uintptr_t(dst), C.uint32_t(value), C.int(width), C.size_t(count), C.uintptr_t(s)))
}

func (c *context) EncodeTensorMap(dst *driver.TensorMap, t *driver.TensorTiling) error {
	tiling := C.nv_tiling{
		base:         C.uintptr_t(t.Base),
		rank:         C.uint32_t(t.Rank),
		_type:        C.nv_enum(t.DataType),
		interleave:   C.nv_enum(t.Interleave),
		swizzle:      C.nv_enum(t.Swizzle),
		l2_promotion: C.nv_enum(t.L2Promotion),
		fill:         C.nv_enum(t.OutOfBoundsFill),
	}
	for i := range t.Dims {
		tiling.dims[i], tiling.box[i], tiling.steps[i] = C.uint64_t(t.Dims[i]), C.uint32_t(t.Box[i]), C.uint32_t(t.Steps[i])
	}
	for i, stride := range t.Strides {
		tiling.strides[i] = C.uint64_t(stride)
	}
	return checkSince(12000, "cuTensorMapEncodeTiled", C.nv_encode_tensor_map(c.bind, (*C.uchar)(&dst[0]), tiling))
}
