// The calls that the emulator implements. Each cuName forwards to Go's goName,
// except in a forked child: another thread may have held one of Go's locks at the
// fork, so even the crossing can deadlock there.

#include "_cgo_export.h"
#include "host.h"

// Every parameter is an integer or a pointer, and so travels as one word.
#define LIST_0(each)
#define LIST_1(each) each(a)
#define LIST_2(each) LIST_1(each), each(b)
#define LIST_3(each) LIST_2(each), each(c)
#define LIST_4(each) LIST_3(each), each(d)
#define LIST_5(each) LIST_4(each), each(e)
#define LIST_6(each) LIST_5(each), each(f)
#define LIST_7(each) LIST_6(each), each(g)
#define LIST_8(each) LIST_7(each), each(h)
#define LIST_9(each) LIST_8(each), each(i)
#define LIST_10(each) LIST_9(each), each(j)
#define LIST_11(each) LIST_10(each), each(k)
#define LIST_12(each) LIST_11(each), each(l)
#define PARAMETER(name) uintptr_t name
#define ARGUMENT(name) name
#define ZERO(name) 0

// The assertion compiles only if count is right. Volatile hides the cast from gcc.
#define ENTRY(name, count)                                                   \
  int cu##name(LIST_##count(PARAMETER)) {                                    \
    _Static_assert(sizeof go##name(LIST_##count(ZERO)) == sizeof(int), "");  \
    int (*volatile forward)(LIST_##count(PARAMETER)) = (void *)go##name;     \
    return forked ? refuse_forked_child() : forward(LIST_##count(ARGUMENT)); \
  }

ENTRY(Array3DCreate_v2, 2) ENTRY(Array3DGetDescriptor_v2, 2) ENTRY(ArrayCreate_v2, 2) ENTRY(ArrayDestroy, 1)
ENTRY(ArrayGetDescriptor_v2, 2) ENTRY(CtxCreate_v2, 3) ENTRY(CtxCreate_v3, 5) ENTRY(CtxCreate_v4, 4)
ENTRY(CtxDestroy_v2, 1) ENTRY(CtxDisablePeerAccess, 1) ENTRY(CtxEnablePeerAccess, 2) ENTRY(CtxGetApiVersion, 2)
ENTRY(CtxGetCacheConfig, 1) ENTRY(CtxGetCurrent, 1) ENTRY(CtxGetDevice, 1) ENTRY(CtxGetFlags, 1)
ENTRY(CtxGetLimit, 2) ENTRY(CtxGetSharedMemConfig, 1) ENTRY(CtxGetStreamPriorityRange, 2)
ENTRY(CtxPopCurrent_v2, 1) ENTRY(CtxPushCurrent_v2, 1) ENTRY(CtxSetCacheConfig, 1) ENTRY(CtxSetCurrent, 1)
ENTRY(CtxSetFlags, 1) ENTRY(CtxSetLimit, 2) ENTRY(CtxSetSharedMemConfig, 1) ENTRY(CtxSynchronize, 0)
ENTRY(DeviceCanAccessPeer, 3) ENTRY(DeviceComputeCapability, 3) ENTRY(DeviceGet, 2) ENTRY(DeviceGetAttribute, 3)
ENTRY(DeviceGetCount, 1) ENTRY(DeviceGetName, 3) ENTRY(DeviceGetUuid, 2) ENTRY(DeviceGetUuid_v2, 2)
ENTRY(DevicePrimaryCtxGetState, 3) ENTRY(DevicePrimaryCtxRelease_v2, 1) ENTRY(DevicePrimaryCtxReset_v2, 1)
ENTRY(DevicePrimaryCtxRetain, 2) ENTRY(DevicePrimaryCtxSetFlags_v2, 2) ENTRY(DeviceTotalMem_v2, 2)
ENTRY(DriverGetVersion, 1) ENTRY(EventCreate, 2) ENTRY(EventDestroy_v2, 1) ENTRY(EventElapsedTime, 3)
ENTRY(EventElapsedTime_v2, 3) ENTRY(EventQuery, 1) ENTRY(EventRecord, 2) ENTRY(EventRecordWithFlags, 3)
ENTRY(EventSynchronize, 1) ENTRY(FuncGetAttribute, 3) ENTRY(FuncGetParamInfo, 4) ENTRY(FuncLoad, 1)
ENTRY(FuncSetAttribute, 3) ENTRY(FuncSetCacheConfig, 2) ENTRY(FuncSetSharedMemConfig, 2)
ENTRY(GetProcAddress, 4) ENTRY(GetProcAddress_v2, 5) ENTRY(GraphDestroy, 1) ENTRY(GraphExecDestroy, 1)
ENTRY(GraphExecUpdate_v2, 3) ENTRY(GraphInstantiateWithFlags, 3) ENTRY(GraphInstantiate_v2, 5)
ENTRY(GraphLaunch, 2) ENTRY(Init, 1) ENTRY(LaunchCooperativeKernel, 10) ENTRY(LaunchHostFunc, 3)
ENTRY(LaunchKernel, 11) ENTRY(LaunchKernelEx, 4) ENTRY(LinkAddData_v2, 8) ENTRY(LinkAddFile_v2, 6)
ENTRY(LinkComplete, 3) ENTRY(LinkCreate_v2, 4) ENTRY(LinkDestroy, 1) ENTRY(MemAdvise, 4) ENTRY(MemAllocAsync, 3)
ENTRY(MemAllocHost_v2, 2) ENTRY(MemAllocManaged, 3) ENTRY(MemAllocPitch_v2, 5) ENTRY(MemAlloc_v2, 2)
ENTRY(MemFreeAsync, 2) ENTRY(MemFreeHost, 1) ENTRY(MemFree_v2, 1) ENTRY(MemGetAddressRange_v2, 3)
ENTRY(MemGetInfo_v2, 2) ENTRY(MemHostAlloc, 3) ENTRY(MemHostGetDevicePointer_v2, 3) ENTRY(MemHostRegister_v2, 3)
ENTRY(MemHostUnregister, 1) ENTRY(MemPrefetchAsync, 4) ENTRY(Memcpy, 3) ENTRY(Memcpy2DAsync_v2, 2)
ENTRY(Memcpy2DUnaligned_v2, 1) ENTRY(Memcpy2D_v2, 1) ENTRY(Memcpy3DAsync_v2, 2) ENTRY(Memcpy3D_v2, 1)
ENTRY(MemcpyAsync, 4) ENTRY(MemcpyDtoDAsync_v2, 4) ENTRY(MemcpyDtoD_v2, 3) ENTRY(MemcpyDtoHAsync_v2, 4)
ENTRY(MemcpyDtoH_v2, 3) ENTRY(MemcpyHtoDAsync_v2, 4) ENTRY(MemcpyHtoD_v2, 3) ENTRY(MemcpyPeer, 5)
ENTRY(MemcpyPeerAsync, 6) ENTRY(MemsetD16Async, 4) ENTRY(MemsetD16_v2, 3) ENTRY(MemsetD32Async, 4)
ENTRY(MemsetD32_v2, 3) ENTRY(MemsetD8Async, 4) ENTRY(MemsetD8_v2, 3) ENTRY(ModuleGetFunction, 3)
ENTRY(ModuleGetGlobal_v2, 4) ENTRY(ModuleGetLoadingMode, 1) ENTRY(ModuleLoad, 2) ENTRY(ModuleLoadData, 2)
ENTRY(ModuleLoadDataEx, 5) ENTRY(ModuleLoadFatBinary, 2) ENTRY(ModuleUnload, 1)
ENTRY(OccupancyMaxActiveBlocksPerMultiprocessor, 4)
ENTRY(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags, 5) ENTRY(PointerGetAttribute, 3)
ENTRY(StreamAddCallback, 4) ENTRY(StreamAttachMemAsync, 4) ENTRY(StreamBeginCapture_v2, 2)
ENTRY(StreamCreate, 2) ENTRY(StreamCreateWithPriority, 3) ENTRY(StreamDestroy_v2, 1) ENTRY(StreamEndCapture, 2)
ENTRY(StreamGetCtx, 2) ENTRY(StreamGetFlags, 2) ENTRY(StreamGetPriority, 2) ENTRY(StreamIsCapturing, 2)
ENTRY(StreamQuery, 1) ENTRY(StreamSynchronize, 1) ENTRY(StreamWaitEvent, 3) ENTRY(TensorMapEncodeTiled, 12)
ENTRY(StreamWriteValue32_v2, 4) ENTRY(ThreadExchangeStreamCaptureMode, 1)

// A forked child can still ask what its calls have returned.
static int describe_refusal(int code, char **out, char *text) {
  if (out) *out = code == not_initialized ? text : NULL;
  return out && *out ? 0 : refuse_forked_child();
}

int cuGetErrorName(int code, char **name) {
  return forked ? describe_refusal(code, name, "CUDA_ERROR_NOT_INITIALIZED") : goGetErrorName(code, name);
}

int cuGetErrorString(int code, char **text) {
  return forked ? describe_refusal(code, text, "not initialized") : goGetErrorString(code, text);
}
