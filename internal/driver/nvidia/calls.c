//go:build cgo && linux

#include "calls.h"

#include <string.h>

#include "table.h"

// bind_context makes c current. A thread that has another context gets it back
// when the caller pops ours. A thread that has none keeps a primary context, as
// with the CUDA runtime, so that its next call costs only the check.
static inline nv_result bind_context(nv_context c, bool *pushed) {
  nv_ctx wanted = (nv_ctx)c.handle, current;
  nv_result result = nv.cuCtxGetCurrent(&current);
  if (__builtin_expect(result != NV_SUCCESS || current == wanted, 1)) return result;
  if (!current && c.primary) return nv.cuCtxSetCurrent(wanted);
  result = nv.cuCtxPushCurrent(wanted);
  *pushed = result == NV_SUCCESS;
  return result;
}

// IN evaluates a driver call with context c current.
#define IN(c, call)                               \
  ({                                              \
    bool pushed = false;                          \
    nv_result status = bind_context(c, &pushed);  \
    if (status == NV_SUCCESS) status = (call);    \
    nv_ctx popped;                                \
    if (pushed) nv.cuCtxPopCurrent(&popped);      \
    status;                                       \
  })

// RELAXING evaluates a call that is unsafe during a capture. While any thread of the host
// program captures in global mode, such a call would otherwise fail and ruin that capture.
#define RELAXING(call)                                                         \
  ({                                                                           \
    nv_enum mode = NV_STREAM_CAPTURE_MODE_RELAXED;                             \
    bool changed = nv.cuThreadExchangeStreamCaptureMode(&mode) == NV_SUCCESS;  \
    nv_result outcome = (call);                                                \
    if (changed) nv.cuThreadExchangeStreamCaptureMode(&mode);                  \
    outcome;                                                                   \
  })
#define RELAXED(c, call) RELAXING(IN(c, call))

// IF_PRESENT calls an entry point that an older driver lacks.
#define IF_PRESENT(entry, ...) (entry ? entry(__VA_ARGS__) : NV_ERROR_NOT_SUPPORTED)

// REPLY evaluates a call that stores to `out`, of the given type, and perhaps to `size`.
#define REPLY(type, call)                       \
  ({                                            \
    type out = 0;                               \
    size_t size = 0;                            \
    nv_result result = (call);                  \
    (nv_reply){result, (uint64_t)out, size};    \
  })

// Devices and contexts.

nv_result nv_init(void) { return IF_PRESENT(nv.cuInit, 0); }

nv_reply nv_driver_version(void) { return REPLY(int, IF_PRESENT(nv.cuDriverGetVersion, &out)); }

nv_reply nv_device_count(void) { return REPLY(int, nv.cuDeviceGetCount(&out)); }

nv_reply nv_device(int ordinal) { return REPLY(int, nv.cuDeviceGet(&out, ordinal)); }

nv_result nv_device_name(int device, char *name, int capacity) {
  return nv.cuDeviceGetName(name, capacity, device);
}

nv_reply nv_device_memory(int device) { return REPLY(size_t, nv.cuDeviceTotalMem(&out, device)); }

nv_reply nv_device_attribute(int device, nv_enum attribute) {
  return REPLY(int, nv.cuDeviceGetAttribute(&out, attribute, device));
}

nv_reply nv_retain(int device) { return REPLY(nv_ctx, nv.cuDevicePrimaryCtxRetain(&out, device)); }

nv_result nv_release(int device) { return nv.cuDevicePrimaryCtxRelease(device); }

nv_reply nv_context_device(nv_context c) { return REPLY(int, IN(c, nv.cuCtxGetDevice(&out))); }

nv_result nv_synchronize(nv_context c) { return IN(c, nv.cuCtxSynchronize()); }

nv_reply nv_can_access_peer(int device, int peer) {
  return REPLY(int, nv.cuDeviceCanAccessPeer(&out, device, peer));
}

nv_result nv_enable_peer(nv_context c, nv_context peer) {
  return RELAXED(c, nv.cuCtxEnablePeerAccess((nv_ctx)peer.handle, 0));
}

// Streams and events.

nv_reply nv_stream_create(nv_context c) {
  return REPLY(nv_stream, IN(c, nv.cuStreamCreate(&out, NV_STREAM_NON_BLOCKING)));
}

nv_reply nv_stream_create_with_priority(nv_context c, int priority) {
  return REPLY(nv_stream, IN(c, nv.cuStreamCreateWithPriority(&out, NV_STREAM_NON_BLOCKING, priority)));
}

nv_reply nv_greatest_priority(nv_context c) {
  int least;
  return REPLY(int, IN(c, nv.cuCtxGetStreamPriorityRange(&least, &out)));
}

nv_result nv_stream_destroy(nv_context c, uintptr_t stream) {
  return IN(c, nv.cuStreamDestroy((nv_stream)stream));
}

nv_result nv_stream_synchronize(nv_context c, uintptr_t stream) {
  return RELAXED(c, nv.cuStreamSynchronize((nv_stream)stream));
}

nv_result nv_stream_query(nv_context c, uintptr_t stream) {
  return RELAXED(c, nv.cuStreamQuery((nv_stream)stream));
}

nv_reply nv_stream_capture_status(nv_context c, uintptr_t stream) {
  return REPLY(nv_enum, IN(c, nv.cuStreamIsCapturing((nv_stream)stream, &out)));
}

nv_result nv_stream_wait(nv_context c, uintptr_t stream, uintptr_t event) {
  return IN(c, nv.cuStreamWaitEvent((nv_stream)stream, (nv_event)event, 0));
}

nv_reply nv_event_create(nv_context c, bool timing) {
  unsigned flags = timing ? NV_EVENT_DEFAULT : NV_EVENT_DISABLE_TIMING;
  return REPLY(nv_event, IN(c, nv.cuEventCreate(&out, flags)));
}

nv_result nv_event_destroy(nv_context c, uintptr_t event) {
  return IN(c, nv.cuEventDestroy((nv_event)event));
}

nv_result nv_event_record(nv_context c, uintptr_t event, uintptr_t stream) {
  return IN(c, nv.cuEventRecord((nv_event)event, (nv_stream)stream));
}

nv_result nv_event_synchronize(nv_context c, uintptr_t event) {
  return RELAXED(c, nv.cuEventSynchronize((nv_event)event));
}

nv_result nv_event_query(nv_context c, uintptr_t event) {
  return RELAXED(c, nv.cuEventQuery((nv_event)event));
}

nv_reply nv_event_elapsed(nv_context c, uintptr_t start, uintptr_t end) {
  union {
    float milliseconds;
    uint32_t bits;
  } out = {0};
  nv_result result = RELAXED(c, nv.cuEventElapsedTime(&out.milliseconds, (nv_event)start, (nv_event)end));
  return (nv_reply){.result = result, .value = out.bits};
}

// Memory.

nv_reply nv_alloc(nv_context c, size_t bytes) {
  return REPLY(nv_address, RELAXED(c, nv.cuMemAlloc(&out, bytes)));
}

nv_reply nv_alloc_managed(nv_context c, size_t bytes) {
  return REPLY(nv_address, RELAXED(c, nv.cuMemAllocManaged(&out, bytes, NV_MEM_ATTACH_GLOBAL)));
}

nv_reply nv_alloc_pinned(nv_context c, size_t bytes) {
  unsigned flags = NV_MEMHOSTALLOC_PORTABLE | NV_MEMHOSTALLOC_DEVICEMAP;
  return REPLY(void *, RELAXED(c, nv.cuMemHostAlloc(&out, bytes, flags)));
}

nv_result nv_free(nv_context c, uintptr_t address) { return RELAXED(c, nv.cuMemFree(address)); }

nv_result nv_free_pinned(nv_context c, uintptr_t address) {
  return RELAXED(c, nv.cuMemFreeHost((void *)address));
}

nv_reply nv_memory_info(nv_context c) { return REPLY(size_t, RELAXED(c, nv.cuMemGetInfo(&out, &size))); }

nv_result nv_register(nv_context c, uintptr_t address, size_t bytes, unsigned flags) {
  return RELAXED(c, nv.cuMemHostRegister((void *)address, bytes, flags));
}

nv_result nv_unregister(nv_context c, uintptr_t address) {
  return RELAXED(c, nv.cuMemHostUnregister((void *)address));
}

static nv_result locate(nv_address address, nv_enum *type, size_t *rest) {
  nv_address start = 0;
  nv_result result = nv.cuPointerGetAttribute(type, NV_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
  if (result != NV_SUCCESS || *type != NV_MEMORYTYPE_HOST) return result;
  bool known = nv.cuPointerGetAttribute(&start, NV_POINTER_ATTRIBUTE_RANGE_START_ADDR, address) == NV_SUCCESS &&
               nv.cuPointerGetAttribute(rest, NV_POINTER_ATTRIBUTE_RANGE_SIZE, address) == NV_SUCCESS &&
               address - start < *rest;
  *rest = known ? *rest - (address - start) : 1;
  return NV_SUCCESS;
}

nv_reply nv_locate(nv_context c, uintptr_t address) { return REPLY(nv_enum, IN(c, locate(address, &out, &size))); }

nv_result nv_copy(nv_context c, uintptr_t dst, uintptr_t src, size_t bytes, uintptr_t stream) {
  return IN(c, nv.cuMemcpyAsync(dst, src, bytes, (nv_stream)stream));
}

nv_result nv_copy_rows(nv_context c, uintptr_t dst, size_t dst_pitch, uintptr_t src, size_t src_pitch,
                       size_t bytes, size_t count, uintptr_t stream) {
  nv_rows rows = {
      .src = {.type = NV_MEMORYTYPE_UNIFIED, .address = src, .pitch = src_pitch},
      .dst = {.type = NV_MEMORYTYPE_UNIFIED, .address = dst, .pitch = dst_pitch},
      .bytes = bytes,
      .count = count,
  };
  return IN(c, nv.cuMemcpy2DAsync((struct CUDA_MEMCPY2D_st *)&rows, (nv_stream)stream));
}

nv_result nv_fill(nv_context c, uintptr_t dst, uint32_t value, int width, size_t count,
                  uintptr_t stream) {
  nv_stream s = (nv_stream)stream;
  if (width == 1) return IN(c, nv.cuMemsetD8Async(dst, value, count, s));
  if (width == 2) return IN(c, nv.cuMemsetD16Async(dst, value, count, s));
  return IN(c, nv.cuMemsetD32Async(dst, value, count, s));
}

nv_result nv_encode_tensor_map(nv_context c, unsigned char *dst, nv_tiling t) {
  nv_tensor_map map = {0};
  nv_result result =
      IN(c, IF_PRESENT(nv.cuTensorMapEncodeTiled, (struct CUtensorMap_st *)&map, t.type, t.rank,
                       (void *)t.base, t.dims, t.strides, t.box, t.steps, t.interleave, t.swizzle,
                       t.l2_promotion, t.fill));
  if (result == NV_SUCCESS) memcpy(dst, &map, sizeof map);
  return result;
}

// Modules and launches.

nv_reply nv_module_load(nv_context c, const char *image, int level, char *log, size_t capacity) {
  nv_enum options[] = {NV_JIT_ERROR_LOG_BUFFER, NV_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                       NV_JIT_OPTIMIZATION_LEVEL};
  void *values[] = {log, (void *)capacity, (void *)(intptr_t)level};
  unsigned count = level < 0 ? 2 : 3;
  return REPLY(nv_module, RELAXED(c, nv.cuModuleLoadDataEx(&out, image, count, options, values)));
}

nv_result nv_module_unload(nv_context c, uintptr_t module) {
  return RELAXED(c, nv.cuModuleUnload((nv_module)module));
}

nv_reply nv_module_function(nv_context c, uintptr_t module, const char *name) {
  return REPLY(nv_function, RELAXED(c, nv.cuModuleGetFunction(&out, (nv_module)module, name)));
}

nv_reply nv_module_global(nv_context c, uintptr_t module, const char *name) {
  return REPLY(nv_address, RELAXED(c, nv.cuModuleGetGlobal(&out, &size, (nv_module)module, name)));
}

nv_reply nv_function_attribute(nv_context c, uintptr_t function, nv_enum attribute) {
  return REPLY(int, IN(c, nv.cuFuncGetAttribute(&out, attribute, (nv_function)function)));
}

nv_result nv_function_set_attribute(nv_context c, uintptr_t function, nv_enum attribute, int value) {
  return IN(c, nv.cuFuncSetAttribute((nv_function)function, attribute, value));
}

bool nv_has_launch_attributes(void) { return nv.cuLaunchKernelEx != NULL; }

nv_reply nv_occupancy(nv_context c, uintptr_t function, int threads, size_t shared_bytes) {
  return REPLY(int, IN(c, nv.cuOccupancyMaxActiveBlocksPerMultiprocessor(&out, (nv_function)function, threads,
                                                                         shared_bytes)));
}

bool nv_has_function_param(void) { return nv.cuFuncGetParamInfo != NULL; }

nv_reply nv_function_param(nv_context c, uintptr_t function, size_t index) {
  return REPLY(size_t, IN(c, nv.cuFuncGetParamInfo((nv_function)function, index, &out, &size)));
}

// launch_with_attributes is kept out of line, so that a plain launch does not
// pay for its stack frame.
static __attribute__((noinline)) nv_result launch_with_attributes(
    nv_context c, const nv_launch_head *l, nv_stream stream, void **params, void **extra) {
  if (!nv.cuLaunchKernelEx && !(l->cluster.x | l->cluster.y | l->cluster.z))
    return IN(c, nv.cuLaunchCooperativeKernel((nv_function)l->function, l->grid.x, l->grid.y, l->grid.z, l->block.x,
                                              l->block.y, l->block.z, l->shared_bytes, stream, params));
  nv_launch_attribute attributes[3] = {0}, *next = attributes;
  if (l->cooperative) {
    next->id = NV_LAUNCH_ATTRIBUTE_COOPERATIVE;
    next++->value.cooperative = 1;
  }
  if (l->cluster.x | l->cluster.y | l->cluster.z) {
    next->id = NV_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    next++->value.cluster = l->cluster;
    next->id = NV_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE;
    next++->value.policy = NV_CLUSTER_SCHEDULING_POLICY_SPREAD;
  }
  nv_launch_config config = {
      l->grid, l->block, l->shared_bytes, stream, attributes, next - attributes,
  };
  return IN(c, IF_PRESENT(nv.cuLaunchKernelEx, (struct CUlaunchConfig_st *)&config,
                          (nv_function)l->function, params, extra));
}

nv_result nv_launch(nv_context c, const nv_launch_head *l, uintptr_t stream, uintptr_t params,
                    unsigned char *packed, size_t packed_bytes) {
  void *buffer[] = {
      (void *)NV_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, packed,
      (void *)NV_LAUNCH_PARAM_BUFFER_SIZE_AS_INT,    &packed_bytes,
      (void *)NV_LAUNCH_PARAM_END_AS_INT,
  };
  void **extra = params || !packed_bytes ? NULL : buffer;
  if (l->cooperative | l->cluster.x | l->cluster.y | l->cluster.z)
    return launch_with_attributes(c, l, (nv_stream)stream, (void **)params, extra);
  return IN(c, nv.cuLaunchKernel((nv_function)l->function, l->grid.x, l->grid.y, l->grid.z,
                                 l->block.x, l->block.y, l->block.z, l->shared_bytes,
                                 (nv_stream)stream, (void **)params, extra));
}

static inline int launch_direct(nv_context c, uintptr_t function, uintptr_t stream,
                                const uint32_t shape[7], void **params) {
  return IN(c, nv.cuLaunchKernel((nv_function)function, shape[0], shape[1], shape[2], shape[3],
                                 shape[4], shape[5], shape[6], (nv_stream)stream, params, NULL));
}

static int launch_in_primary(uintptr_t context, uintptr_t function, uintptr_t stream,
                             const uint32_t shape[7], void **params) {
  return launch_direct((nv_context){context, true}, function, stream, shape, params);
}

static int launch_in_wrapped(uintptr_t context, uintptr_t function, uintptr_t stream,
                             const uint32_t shape[7], void **params) {
  return launch_direct((nv_context){context, false}, function, stream, shape, params);
}

void *nv_direct_launcher(bool primary) { return primary ? launch_in_primary : launch_in_wrapped; }

// A stream that is not a default one knows its context. MLIR's wrappers bind none here either.
static int synchronize_direct(uintptr_t stream) { return RELAXING(nv.cuStreamSynchronize((nv_stream)stream)); }

void *nv_direct_synchronizer(void) { return synchronize_direct; }

// Graphs.

nv_result nv_capture_begin(nv_context c, uintptr_t stream) {
  return IN(c, nv.cuStreamBeginCapture((nv_stream)stream, NV_STREAM_CAPTURE_MODE_RELAXED));
}

nv_reply nv_capture_end(nv_context c, uintptr_t stream) {
  return REPLY(nv_graph, IN(c, nv.cuStreamEndCapture((nv_stream)stream, &out)));
}

nv_result nv_graph_destroy(nv_context c, uintptr_t graph) {
  return IN(c, nv.cuGraphDestroy((nv_graph)graph));
}

nv_reply nv_graph_instantiate(nv_context c, uintptr_t graph) {
  return REPLY(nv_graph_exec, RELAXED(c, nv.cuGraphInstantiateWithFlags(&out, (nv_graph)graph, 0)));
}

nv_reply nv_graph_update(nv_context c, uintptr_t exec, uintptr_t graph) {
  nv_update_info info = {0};
  nv_result result = IN(c, IF_PRESENT(nv.cuGraphExecUpdate, (nv_graph_exec)exec, (nv_graph)graph,
                                      (struct CUgraphExecUpdateResultInfo_st *)&info));
  return (nv_reply){.result = result, .value = info.reason};
}

nv_result nv_graph_launch(nv_context c, uintptr_t exec, uintptr_t stream) {
  return IN(c, nv.cuGraphLaunch((nv_graph_exec)exec, (nv_stream)stream));
}

nv_result nv_graph_exec_destroy(nv_context c, uintptr_t exec) {
  return RELAXED(c, nv.cuGraphExecDestroy((nv_graph_exec)exec));
}
