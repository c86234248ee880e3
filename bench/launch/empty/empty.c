// The calls that must hand something back. gorgonia/cu names many more, but binds
// them lazily, and its benchmark never reaches them.

#include "empty.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { INVALID_CONTEXT = 201, CONTEXT = 0x100, STACK_DEPTH = 8, GRANULE = 256 };

PER_THREAD uint64_t calls;
static PER_THREAD uintptr_t current, displaced[STACK_DEPTH];
static PER_THREAD int depth;

// empty_driver_calls is how many calls this thread has made.
uint64_t empty_driver_calls(void) { return calls; }

// fresh hands out an address range, or a handle, that it never gave before.
static nv_result fresh(uintptr_t *out, size_t bytes) {
  static atomic_uintptr_t next = 1ull << 32;
  *out = atomic_fetch_add(&next, (bytes + GRANULE - 1) / GRANULE * GRANULE);
  return done();
}

static nv_result answer(int *out, int value) {
  *out = value;
  return done();
}

nv_result cuDriverGetVersion(int *version) { return answer(version, 12030); }
nv_result cuDeviceGetCount(int *count) { return answer(count, 1); }
nv_result cuDeviceGet(int *device, int ordinal) { return answer(device, ordinal); }
nv_result cuCtxGetDevice(int *device) { return answer(device, 0); }

nv_result cuDeviceGetName(char *name, int capacity) {
  snprintf(name, capacity, "cuasync empty driver");
  return done();
}

nv_result cuDeviceTotalMem_v2(size_t *bytes) {
  *bytes = 16ull << 30;
  return done();
}

nv_result cuMemGetInfo_v2(size_t *available, size_t *total) {
  *available = *total = 16ull << 30;
  return done();
}

nv_result cuDeviceGetAttribute(int *value, nv_enum attribute) {
  static const int sm_90[] = {
      [NV_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
      [NV_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
      [NV_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
      [NV_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
      [NV_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
      [NV_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = 65535,
      [NV_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = 65535,
      [NV_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 48 << 10,
      [NV_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 1,
      [NV_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
      [NV_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 227 << 10,
  };
  return answer(value, attribute < sizeof sm_90 / sizeof *sm_90 ? sm_90[attribute] : 0);
}

nv_result cuFuncGetAttribute(int *value, nv_enum attribute) {
  return answer(value, attribute == NV_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}

nv_result cuDevicePrimaryCtxRetain(uintptr_t *context) {
  *context = CONTEXT;
  return done();
}

nv_result cuCtxGetCurrent(uintptr_t *context) {
  *context = current;
  return done();
}

nv_result cuCtxSetCurrent(uintptr_t context) {
  current = context;
  return done();
}

nv_result cuCtxPushCurrent_v2(uintptr_t context) {
  if (depth == STACK_DEPTH) return INVALID_CONTEXT;
  displaced[depth++] = current;
  return cuCtxSetCurrent(context);
}

nv_result cuCtxPopCurrent_v2(uintptr_t *context) {
  if (depth == 0) return INVALID_CONTEXT;
  if (context) *context = current;
  return cuCtxSetCurrent(displaced[--depth]);
}

// A launch with no context is refused, so that nobody wins by not binding one.
nv_result cuLaunchKernel(void) { return current ? done() : INVALID_CONTEXT; }

nv_result cuStreamCreate(uintptr_t *stream) { return fresh(stream, 1); }
nv_result cuEventCreate(uintptr_t *event) { return fresh(event, 1); }
nv_result cuModuleLoadData(uintptr_t *module) { return fresh(module, 1); }
nv_result cuModuleLoadDataEx(uintptr_t *module) { return fresh(module, 1); }
nv_result cuModuleGetFunction(uintptr_t *function) { return fresh(function, 1); }
nv_result cuStreamEndCapture(uintptr_t stream, uintptr_t *graph) { return fresh(graph, 1); }
nv_result cuGraphInstantiateWithFlags(uintptr_t *executable) { return fresh(executable, 1); }
nv_result cuMemAlloc_v2(uintptr_t *address, size_t bytes) { return fresh(address, bytes); }

nv_result cuPointerGetAttribute(int *type) { return answer(type, 2); } // device memory

// There is no memory behind these addresses for the host to use.
nv_result cuMemAllocManaged(void) { return NV_ERROR_NOT_SUPPORTED; }
nv_result cuMemHostAlloc(void) { return NV_ERROR_NOT_SUPPORTED; }
nv_result cuModuleGetGlobal_v2(void) { return NV_ERROR_NOT_SUPPORTED; }
