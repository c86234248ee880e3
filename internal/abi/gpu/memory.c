// The entry points for memory and tensor maps. Addresses reach Go as integers, as
// most of them are not the host's.

#include "_cgo_export.h"
#include "../process/process.h"
#include "gpu.h"

uintptr_t mgpuMemAlloc(uint64_t bytes, gpu_handle stream, uint8_t host_shared) {
  CUASYNC_ENTER();
  return goAlloc(bytes, gpu_stream(stream), host_shared != 0);
}

void mgpuMemFree(uintptr_t memory, gpu_handle stream) {
  CUASYNC_ENTER();
  goFree(memory, gpu_stream(stream));
}

void mgpuMemcpy(uintptr_t destination, uintptr_t source, size_t bytes, gpu_handle stream) {
  CUASYNC_ENTER();
  goCopy(destination, source, bytes, gpu_stream(stream));
}

void mgpuMemset32(uintptr_t destination, uint32_t value, size_t count, gpu_handle stream) {
  CUASYNC_ENTER();
  goFill(destination, value, sizeof value, count, gpu_stream(stream));
}

void mgpuMemset16(uintptr_t destination, uint16_t value, size_t count, gpu_handle stream) {
  CUASYNC_ENTER();
  goFill(destination, value, sizeof value, count, gpu_stream(stream));
}

void mgpuMemHostRegister(uintptr_t memory, uint64_t bytes) {
  CUASYNC_ENTER();
  goRegister(memory, bytes, default_device);
}

void mgpuMemHostUnregister(uintptr_t memory) {
  CUASYNC_ENTER();
  goUnregister(memory);
}

void mgpuMemHostRegisterMemRef(int64_t rank, void *memref, int64_t element_bytes) {
  CUASYNC_ENTER();
  goRegisterMemref(rank, memref, element_bytes, default_device);
}

void mgpuMemHostUnregisterMemRef(int64_t rank, void *memref, int64_t element_bytes) {
  CUASYNC_ENTER();
  goUnregisterMemref(rank, memref, element_bytes);
}

void mgpuTensorMapEncodeTiled(void *map, int type, uint32_t rank, uintptr_t base, uint64_t *dims, uint64_t *strides,
                              uint32_t *box, uint32_t *steps, int interleave, int swizzle, int l2_promotion,
                              int out_of_bounds_fill) {
  CUASYNC_ENTER();
  struct gpu_tensor_format format = {type, interleave, swizzle, l2_promotion, out_of_bounds_fill};
  goEncodeTensorMap(map, &format, rank, base, dims, strides, box, steps, default_device);
}

// Lowered code passes the enumerations as i64, whose low half is what an int reads.
uintptr_t mgpuTensorMapEncodeTiledMemref(int64_t rank, void *memref, int type, int interleave, int swizzle,
                                         int l2_promotion, int out_of_bounds_fill, int64_t *box) {
  CUASYNC_ENTER();
  struct gpu_tensor_format format = {type, interleave, swizzle, l2_promotion, out_of_bounds_fill};
  return goMemrefTensorMap(rank, memref, &format, box, default_device);
}
