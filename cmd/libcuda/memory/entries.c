// The symbols of this package's calls.

#include "../core/entry.h"
#include "_cgo_export.h"

ENTRY(Array3DCreate_v2, 2) ENTRY(Array3DGetDescriptor_v2, 2) ENTRY(ArrayCreate_v2, 2) ENTRY(ArrayDestroy, 1)
ENTRY(ArrayGetDescriptor_v2, 2) ENTRY(DeviceGetDefaultMemPool, 2) ENTRY(DeviceGetMemPool, 2) ENTRY(DeviceSetMemPool, 2)
ENTRY(MemAdvise, 4) ENTRY(MemAllocHost_v2, 2) ENTRY(MemAllocManaged, 3) ENTRY(MemAllocPitch_v2, 5) ENTRY(MemAlloc_v2, 2)
ENTRY(MemFreeHost, 1) ENTRY(MemFree_v2, 1) ENTRY(MemGetAddressRange_v2, 3) ENTRY(MemGetInfo_v2, 2)
ENTRY(MemHostAlloc, 3) ENTRY(MemHostGetDevicePointer_v2, 3) ENTRY(MemHostGetFlags, 2) ENTRY(MemHostRegister_v2, 3)
ENTRY(MemHostUnregister, 1) ENTRY(MemPoolCreate, 2) ENTRY(MemPoolDestroy, 1) ENTRY(MemPoolGetAccess, 3)
ENTRY(MemPoolGetAttribute, 3) ENTRY(MemPoolSetAccess, 3) ENTRY(MemPoolSetAttribute, 3) ENTRY(MemPoolTrimTo, 2)
ENTRY(PointerGetAttribute, 3) ENTRY(PointerGetAttributes, 4) ENTRY(TensorMapEncodeTiled, 12)
ENTRY(TensorMapReplaceAddress, 2)

ENTRY_PTSZ(MemAllocAsync, 3) ENTRY_PTSZ(MemAllocFromPoolAsync, 4) ENTRY_PTSZ(MemFreeAsync, 2)
ENTRY_PTSZ(MemPrefetchAsync, 4) ENTRY_PTSZ(MemPrefetchAsync_v2, 5) ENTRY_PTSZ(Memcpy2DAsync_v2, 2)
ENTRY_PTSZ(Memcpy3DAsync_v2, 2) ENTRY_PTSZ(MemcpyAsync, 4) ENTRY_PTSZ(MemcpyAtoHAsync_v2, 5)
ENTRY_PTSZ(MemcpyDtoDAsync_v2, 4) ENTRY_PTSZ(MemcpyDtoHAsync_v2, 4) ENTRY_PTSZ(MemcpyHtoAAsync_v2, 5)
ENTRY_PTSZ(MemcpyHtoDAsync_v2, 4) ENTRY_PTSZ(MemcpyPeerAsync, 6) ENTRY_PTSZ(MemsetD16Async, 4)
ENTRY_PTSZ(MemsetD2D16Async, 6) ENTRY_PTSZ(MemsetD2D32Async, 6) ENTRY_PTSZ(MemsetD2D8Async, 6)
ENTRY_PTSZ(MemsetD32Async, 4) ENTRY_PTSZ(MemsetD8Async, 4) ENTRY_PTSZ(StreamAttachMemAsync, 4)

ENTRY_PTDS(Memcpy, 3) ENTRY_PTDS(Memcpy2DUnaligned_v2, 1) ENTRY_PTDS(Memcpy2D_v2, 1) ENTRY_PTDS(Memcpy3D_v2, 1)
ENTRY_PTDS(MemcpyAtoA_v2, 5) ENTRY_PTDS(MemcpyAtoH_v2, 4) ENTRY_PTDS(MemcpyDtoD_v2, 3) ENTRY_PTDS(MemcpyDtoH_v2, 3)
ENTRY_PTDS(MemcpyHtoA_v2, 4) ENTRY_PTDS(MemcpyHtoD_v2, 3) ENTRY_PTDS(MemcpyPeer, 5) ENTRY_PTDS(MemsetD16_v2, 3)
ENTRY_PTDS(MemsetD2D16_v2, 5) ENTRY_PTDS(MemsetD2D32_v2, 5) ENTRY_PTDS(MemsetD2D8_v2, 5) ENTRY_PTDS(MemsetD32_v2, 3)
ENTRY_PTDS(MemsetD8_v2, 3)

ALIAS(MemAdvise_v2, MemAdvise) ALIAS(MemHostRegister, MemHostRegister_v2) ALIAS(Memcpy3DPeer, Memcpy3D_v2)
ALIAS(Memcpy3DPeerAsync, Memcpy3DAsync_v2) ALIAS(Memcpy3DPeerAsync_ptsz, Memcpy3DAsync_v2_ptsz)
ALIAS(Memcpy3DPeer_ptds, Memcpy3D_v2_ptds) ALIAS(MemcpyAtoD_v2, MemcpyAtoH_v2)
ALIAS(MemcpyAtoD_v2_ptds, MemcpyAtoH_v2_ptds) ALIAS(MemcpyDtoA_v2, MemcpyHtoA_v2)
ALIAS(MemcpyDtoA_v2_ptds, MemcpyHtoA_v2_ptds)
