// The entry points for memory and tensor maps. Addresses reach Go as integers, as
// most of them are not the host's.

#include "_cgo_export.h"
#include "../process/process.h"
#include "gpu.h"

uintptr_t mgpuMemAlloc(uint64_t bytes, gpu_handle stream, uint8_t host_shared) {
  CUASYNC_ENTER();
  uintptr_t address = 0;
  stream = gpu_stream(stream);
  WAIT_WHILE(goAlloc(bytes, stream, host_shared != 0, &address));
  return address;
}

void mgpuMemFree(uintptr_t memory, gpu_handle stream) {
  CUASYNC_ENTER();
  stream = gpu_stream(stream);
  bool freed = false;
  WAIT_WHILE(freed ? 0 : goFree(memory, stream, waited, &freed));
}

void mgpuMemcpy(uintptr_t destination, uintptr_t source, size_t bytes, gpu_handle stream) {
  CUASYNC_ENTER();
  stream = gpu_stream(stream);
  WAIT_WHILE(goCopy(destination, source, bytes, stream));
}

void mgpuMemset32(uintptr_t destination, uint32_t value, size_t count, gpu_handle stream) {
  CUASYNC_ENTER();
  stream = gpu_stream(stream);
  WAIT_WHILE(goFill(destination, value, sizeof value, count, stream));
}

void mgpuMemset16(uintptr_t destination, uint16_t value, size_t count, gpu_handle stream) {
  CUASYNC_ENTER();
  stream = gpu_stream(stream);
  WAIT_WHILE(goFill(destination, value, sizeof value, count, stream));
}

void mgpuMemHostRegister(uintptr_t memory, uint64_t bytes) {
  CUASYNC_ENTER();
  uint32_t device = default_device;
  WAIT_WHILE(goRegister(memory, bytes, device, waited));
}

void mgpuMemHostUnregister(uintptr_t memory) {
  CUASYNC_ENTER();
  WAIT_WHILE(goUnregister(memory, waited));
}

void mgpuMemHostRegisterMemRef(int64_t rank, void *memref, int64_t element_bytes) {
  CUASYNC_ENTER();
  uint32_t device = default_device;
  WAIT_WHILE(goRegisterMemref(rank, memref, element_bytes, device, waited));
}

void mgpuMemHostUnregisterMemRef(int64_t rank, void *memref, int64_t element_bytes) {
  CUASYNC_ENTER();
  WAIT_WHILE(goUnregisterMemref(rank, memref, element_bytes, waited));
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
  uint32_t device = default_device;
  uintptr_t address = 0;
  WAIT_WHILE(goMemrefTensorMap(rank, memref, &format, box, device, &address));
  return address;
}
