// Our own declarations of the part of the CUDA driver API that we call, so that
// building needs no CUDA toolkit. header_test.go compiles them against NVIDIA's.
#ifndef CUASYNC_LIBCUDA_H
#define CUASYNC_LIBCUDA_H

#include <stddef.h>
#include <stdint.h>

// The driver's enumerations are all unsigned int, and its handles point at
// these tags. Using the same ones lets the compiler compare whole prototypes.
typedef unsigned nv_result, nv_enum;
typedef unsigned long long nv_address;
typedef struct CUctx_st *nv_ctx;
typedef struct CUstream_st *nv_stream;
typedef struct CUevent_st *nv_event;
typedef struct CUmod_st *nv_module;
typedef struct CUfunc_st *nv_function;
typedef struct CUgraph_st *nv_graph;
typedef struct CUgraphExec_st *nv_graph_exec;
struct CUlaunchConfig_st;
struct CUDA_MEMCPY2D_st;
struct CUtensorMap_st;
struct CUgraphExecUpdateResultInfo_st;

// NV_CONSTANTS lists X(name, value): NV_name is cuda.h's CU_name.
#define NV_CONSTANTS(X)                                     \
  X(DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)              \
  X(DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                    \
  X(DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                    \
  X(DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                    \
  X(DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                     \
  X(DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6)                     \
  X(DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7)                     \
  X(DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8)        \
  X(DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)              \
  X(DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)          \
  X(DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)          \
  X(DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 88)            \
  X(DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(STREAM_NON_BLOCKING, 1)                                 \
  X(STREAM_CAPTURE_MODE_RELAXED, 2)                         \
  X(STREAM_CAPTURE_STATUS_NONE, 0)                          \
  X(POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                       \
  X(POINTER_ATTRIBUTE_RANGE_START_ADDR, 11)                 \
  X(POINTER_ATTRIBUTE_RANGE_SIZE, 12)                       \
  X(MEMORYTYPE_HOST, 1)                                     \
  X(MEMORYTYPE_UNIFIED, 4)                                  \
  X(EVENT_DEFAULT, 0)                                       \
  X(EVENT_DISABLE_TIMING, 2)                                \
  X(MEM_ATTACH_GLOBAL, 1)                                   \
  X(MEMHOSTALLOC_PORTABLE, 1)                               \
  X(MEMHOSTALLOC_DEVICEMAP, 2)                              \
  X(MEMHOSTREGISTER_PORTABLE, 1)                            \
  X(MEMHOSTREGISTER_DEVICEMAP, 2)                           \
  X(MEMHOSTREGISTER_READ_ONLY, 8)                           \
  X(JIT_ERROR_LOG_BUFFER, 5)                                \
  X(JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                     \
  X(JIT_OPTIMIZATION_LEVEL, 7)                              \
  X(FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                \
  X(FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                    \
  X(LAUNCH_PARAM_END_AS_INT, 0)                             \
  X(LAUNCH_PARAM_BUFFER_POINTER_AS_INT, 1)                  \
  X(LAUNCH_PARAM_BUFFER_SIZE_AS_INT, 2)                     \
  X(LAUNCH_ATTRIBUTE_COOPERATIVE, 2)                        \
  X(LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4)                  \
  X(LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, 5) \
  X(CLUSTER_SCHEDULING_POLICY_SPREAD, 1)                    \
  X(GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, 2)            \
  X(GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED, 3)           \
  X(GRAPH_EXEC_UPDATE_ERROR_FUNCTION_CHANGED, 4)            \
  X(GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED, 5)          \
  X(GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED, 6)               \
  X(GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE, 7) \
  X(GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED, 8)

#define NV_DECLARE_CONSTANT(name, value) NV_##name = value,
enum { NV_CONSTANTS(NV_DECLARE_CONSTANT) };

enum { NV_SUCCESS = 0, NV_ERROR_NOT_SUPPORTED = 801 };

// NV_OLDEST_DRIVER is the oldest CUDA version that we accept. Symbols that came
// after it may be absent, and the operations that need them are not supported.
enum { NV_OLDEST_DRIVER = 11040 };

// NV_SYMBOLS lists X(name, suffix, version, parameters). The driver keeps every
// ABI that a function has had under a symbol of its own, name##suffix, so the
// suffix pins the one that the CUDA release in the third column introduced.
#define NV_SYMBOLS(X)                                                                      \
  X(cuInit, , 2000, (unsigned))                                                            \
  X(cuDriverGetVersion, , 2020, (int *))                                                   \
  X(cuDeviceGetCount, , 2000, (int *))                                                     \
  X(cuDeviceGet, , 2000, (int *, int))                                                     \
  X(cuDeviceGetName, , 2000, (char *, int, int))                                           \
  X(cuDeviceTotalMem, _v2, 3020, (size_t *, int))                                          \
  X(cuDeviceGetAttribute, , 2000, (int *, nv_enum, int))                                   \
  X(cuDevicePrimaryCtxRetain, , 7000, (nv_ctx *, int))                                     \
  X(cuDevicePrimaryCtxRelease, _v2, 11000, (int))                                          \
  X(cuCtxGetCurrent, , 4000, (nv_ctx *))                                                   \
  X(cuCtxSetCurrent, , 4000, (nv_ctx))                                                     \
  X(cuCtxPushCurrent, _v2, 4000, (nv_ctx))                                                 \
  X(cuCtxPopCurrent, _v2, 4000, (nv_ctx *))                                                \
  X(cuCtxGetDevice, , 2000, (int *))                                                       \
  X(cuCtxSynchronize, , 2000, (void))                                                      \
  X(cuDeviceCanAccessPeer, , 4000, (int *, int, int))                                      \
  X(cuCtxEnablePeerAccess, , 4000, (nv_ctx, unsigned))                                     \
  X(cuStreamCreate, , 2000, (nv_stream *, unsigned))                                       \
  X(cuCtxGetStreamPriorityRange, , 5050, (int *, int *))                                   \
  X(cuStreamCreateWithPriority, , 5050, (nv_stream *, unsigned, int))                      \
  X(cuStreamDestroy, _v2, 4000, (nv_stream))                                               \
  X(cuStreamSynchronize, , 2000, (nv_stream))                                              \
  X(cuStreamQuery, , 2000, (nv_stream))                                                    \
  X(cuStreamWaitEvent, , 3020, (nv_stream, nv_event, unsigned))                            \
  X(cuEventCreate, , 2000, (nv_event *, unsigned))                                         \
  X(cuEventDestroy, _v2, 4000, (nv_event))                                                 \
  X(cuEventRecord, , 2000, (nv_event, nv_stream))                                          \
  X(cuEventSynchronize, , 2000, (nv_event))                                                \
  X(cuEventQuery, , 2000, (nv_event))                                                      \
  X(cuEventElapsedTime, , 2000, (float *, nv_event, nv_event))                             \
  X(cuMemAlloc, _v2, 3020, (nv_address *, size_t))                                         \
  X(cuMemAllocManaged, , 6000, (nv_address *, size_t, unsigned))                           \
  X(cuMemFree, _v2, 3020, (nv_address))                                                    \
  X(cuMemHostAlloc, , 2020, (void **, size_t, unsigned))                                   \
  X(cuMemFreeHost, , 2000, (void *))                                                       \
  X(cuMemGetInfo, _v2, 3020, (size_t *, size_t *))                                         \
  X(cuMemHostRegister, _v2, 6050, (void *, size_t, unsigned))                              \
  X(cuMemHostUnregister, , 4000, (void *))                                                 \
  X(cuPointerGetAttribute, , 4000, (void *, nv_enum, nv_address))                          \
  X(cuMemcpyAsync, , 4000, (nv_address, nv_address, size_t, nv_stream))                    \
  X(cuMemcpy2DAsync, _v2, 3020, (const struct CUDA_MEMCPY2D_st *, nv_stream))              \
  X(cuMemsetD8Async, , 3020, (nv_address, unsigned char, size_t, nv_stream))               \
  X(cuMemsetD16Async, , 3020, (nv_address, unsigned short, size_t, nv_stream))             \
  X(cuMemsetD32Async, , 3020, (nv_address, unsigned, size_t, nv_stream))                   \
  X(cuTensorMapEncodeTiled, , 12000,                                                       \
    (struct CUtensorMap_st *, nv_enum, uint32_t, void *, const uint64_t *,                 \
     const uint64_t *, const uint32_t *, const uint32_t *, nv_enum, nv_enum, nv_enum,      \
     nv_enum))                                                                             \
  X(cuModuleLoadDataEx, , 2010, (nv_module *, const void *, unsigned, nv_enum *, void **)) \
  X(cuModuleUnload, , 2000, (nv_module))                                                   \
  X(cuModuleGetFunction, , 2000, (nv_function *, nv_module, const char *))                 \
  X(cuModuleGetGlobal, _v2, 3020, (nv_address *, size_t *, nv_module, const char *))       \
  X(cuFuncGetAttribute, , 2020, (int *, nv_enum, nv_function))                             \
  X(cuFuncSetAttribute, , 9000, (nv_function, nv_enum, int))                               \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, , 6050, (int *, nv_function, int, size_t))\
  X(cuFuncGetParamInfo, , 12040, (nv_function, size_t, size_t *, size_t *))                \
  X(cuLaunchKernel, , 4000,                                                                \
    (nv_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
     nv_stream, void **, void **))                                                         \
  X(cuLaunchCooperativeKernel, , 9000,                                                     \
    (nv_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,    \
     nv_stream, void **))                                                                  \
  X(cuLaunchKernelEx, , 11060,                                                             \
    (const struct CUlaunchConfig_st *, nv_function, void **, void **))                     \
  X(cuThreadExchangeStreamCaptureMode, , 10010, (nv_enum *))                               \
  X(cuStreamIsCapturing, , 10000, (nv_stream, nv_enum *))                                  \
  X(cuStreamBeginCapture, _v2, 10010, (nv_stream, nv_enum))                                \
  X(cuStreamEndCapture, , 10000, (nv_stream, nv_graph *))                                  \
  X(cuGraphDestroy, , 10000, (nv_graph))                                                   \
  X(cuGraphInstantiateWithFlags, , 11040, (nv_graph_exec *, nv_graph, unsigned long long)) \
  X(cuGraphExecUpdate, _v2, 12000,                                                         \
    (nv_graph_exec, nv_graph, struct CUgraphExecUpdateResultInfo_st *))                    \
  X(cuGraphLaunch, , 10000, (nv_graph_exec, nv_stream))                                    \
  X(cuGraphExecDestroy, , 10000, (nv_graph_exec))

typedef struct {
  unsigned x, y, z;
} nv_dim;

// CUlaunchAttribute.
typedef struct {
  nv_enum id;
  union {
    uint64_t pad[8];
    int cooperative;
    nv_dim cluster;
    nv_enum policy;
  } value;
} nv_launch_attribute;

// CUlaunchConfig.
typedef struct {
  nv_dim grid, block;
  unsigned shared_bytes;
  nv_stream stream;
  nv_launch_attribute *attributes;
  unsigned attribute_count;
} nv_launch_config;

// CUDA_MEMCPY2D.
typedef struct {
  struct {
    size_t x, y;
    nv_enum type;
    void *host;
    nv_address address;
    void *array;
    size_t pitch;
  } src, dst;
  size_t bytes, count;
} nv_rows;

// CUtensorMap, at the alignment that CUDA 13 gives it; CUDA 12 asks for less.
typedef struct {
  _Alignas(128) unsigned char bytes[128];
} nv_tensor_map;

// CUgraphExecUpdateResultInfo.
typedef struct {
  nv_enum reason;
  void *node, *from_node;
} nv_update_info;

#endif
