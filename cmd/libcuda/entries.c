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

// A program that is compiled for per-thread default streams calls these forms. They
// differ only in what stream 0 means, which the thread's state tells Go.
#define WITH_PER_THREAD_FORM(name, suffix, count)   \
  ENTRY(name, count)                                \
  int cu##name##suffix(LIST_##count(PARAMETER)) {   \
    thread_state *thread = this_thread();           \
    thread->per_thread_default = true;              \
    int result = cu##name(LIST_##count(ARGUMENT));  \
    thread->per_thread_default = false;             \
    return result;                                  \
  }
#define ENTRY_PTSZ(name, count) WITH_PER_THREAD_FORM(name, _ptsz, count)
#define ENTRY_PTDS(name, count) WITH_PER_THREAD_FORM(name, _ptds, count)

#define ALIAS(name, target) __typeof__(cu##target) cu##name __attribute__((alias("cu" #target)));

// Calls that do not depend on the default stream.
ENTRY(Array3DCreate_v2, 2) ENTRY(Array3DGetDescriptor_v2, 2) ENTRY(ArrayCreate_v2, 2) ENTRY(ArrayDestroy, 1)
ENTRY(ArrayGetDescriptor_v2, 2) ENTRY(CtxAttach, 2) ENTRY(CtxCreate_v2, 3) ENTRY(CtxCreate_v3, 5) ENTRY(CtxCreate_v4, 4)
ENTRY(CtxDestroy_v2, 1) ENTRY(CtxDetach, 1) ENTRY(CtxDisablePeerAccess, 1) ENTRY(CtxEnablePeerAccess, 2)
ENTRY(CtxGetApiVersion, 2) ENTRY(CtxGetCacheConfig, 1) ENTRY(CtxGetCurrent, 1) ENTRY(CtxGetDevice, 1)
ENTRY(CtxGetFlags, 1) ENTRY(CtxGetId, 2) ENTRY(CtxGetLimit, 2) ENTRY(CtxGetSharedMemConfig, 1)
ENTRY(CtxGetStreamPriorityRange, 2) ENTRY(CtxPopCurrent_v2, 1) ENTRY(CtxPushCurrent_v2, 1)
ENTRY(CtxResetPersistingL2Cache, 0) ENTRY(CtxSetCacheConfig, 1) ENTRY(CtxSetCurrent, 1) ENTRY(CtxSetFlags, 1)
ENTRY(CtxSetLimit, 2) ENTRY(CtxSetSharedMemConfig, 1) ENTRY(CtxSynchronize, 0) ENTRY(DeviceCanAccessPeer, 3)
ENTRY(DeviceComputeCapability, 3) ENTRY(DeviceGet, 2) ENTRY(DeviceGetAttribute, 3) ENTRY(DeviceGetByPCIBusId, 2)
ENTRY(DeviceGetCount, 1) ENTRY(DeviceGetDefaultMemPool, 2) ENTRY(DeviceGetMemPool, 2) ENTRY(DeviceGetName, 3)
ENTRY(DeviceGetP2PAttribute, 4) ENTRY(DeviceGetPCIBusId, 3) ENTRY(DeviceGetUuid, 2) ENTRY(DevicePrimaryCtxGetState, 3)
ENTRY(DevicePrimaryCtxRelease_v2, 1) ENTRY(DevicePrimaryCtxReset_v2, 1) ENTRY(DevicePrimaryCtxRetain, 2)
ENTRY(DevicePrimaryCtxSetFlags_v2, 2) ENTRY(DeviceSetMemPool, 2) ENTRY(DeviceTotalMem_v2, 2) ENTRY(DriverGetVersion, 1)
ENTRY(EventCreate, 2) ENTRY(EventDestroy_v2, 1) ENTRY(EventElapsedTime, 3) ENTRY(EventQuery, 1)
ENTRY(EventSynchronize, 1) ENTRY(FuncGetAttribute, 3) ENTRY(FuncGetModule, 2) ENTRY(FuncGetName, 2)
ENTRY(FuncGetParamInfo, 4) ENTRY(FuncIsLoaded, 2) ENTRY(FuncLoad, 1) ENTRY(FuncSetAttribute, 3)
ENTRY(FuncSetBlockShape, 4) ENTRY(FuncSetCacheConfig, 2) ENTRY(FuncSetSharedMemConfig, 2) ENTRY(FuncSetSharedSize, 2)
ENTRY(GetProcAddress, 4) ENTRY(GetProcAddress_v2, 5) ENTRY(GraphDestroy, 1) ENTRY(GraphExecDestroy, 1)
ENTRY(GraphExecUpdate_v2, 3) ENTRY(GraphInstantiateWithFlags, 3) ENTRY(GraphInstantiate_v2, 5) ENTRY(Init, 1)
ENTRY(KernelGetAttribute, 4) ENTRY(KernelGetFunction, 2) ENTRY(KernelGetLibrary, 2) ENTRY(KernelGetName, 2)
ENTRY(KernelGetParamInfo, 4) ENTRY(KernelSetAttribute, 4) ENTRY(KernelSetCacheConfig, 3) ENTRY(Launch, 1)
ENTRY(LaunchGrid, 3) ENTRY(LaunchGridAsync, 4) ENTRY(LibraryEnumerateKernels, 3) ENTRY(LibraryGetGlobal, 4)
ENTRY(LibraryGetKernel, 3) ENTRY(LibraryGetKernelCount, 2) ENTRY(LibraryGetManaged, 4) ENTRY(LibraryGetModule, 2)
ENTRY(LibraryLoadData, 8) ENTRY(LibraryLoadFromFile, 8) ENTRY(LibraryUnload, 1) ENTRY(LinkAddData_v2, 8)
ENTRY(LinkAddFile_v2, 6) ENTRY(LinkComplete, 3) ENTRY(LinkCreate_v2, 4) ENTRY(LinkDestroy, 1) ENTRY(MemAdvise, 4)
ENTRY(MemAllocHost_v2, 2) ENTRY(MemAllocManaged, 3) ENTRY(MemAllocPitch_v2, 5) ENTRY(MemAlloc_v2, 2)
ENTRY(MemFreeHost, 1) ENTRY(MemFree_v2, 1) ENTRY(MemGetAddressRange_v2, 3) ENTRY(MemGetInfo_v2, 2)
ENTRY(MemHostAlloc, 3) ENTRY(MemHostGetDevicePointer_v2, 3) ENTRY(MemHostGetFlags, 2) ENTRY(MemHostRegister_v2, 3)
ENTRY(MemHostUnregister, 1) ENTRY(MemPoolCreate, 2) ENTRY(MemPoolDestroy, 1) ENTRY(MemPoolGetAccess, 3)
ENTRY(MemPoolGetAttribute, 3) ENTRY(MemPoolSetAccess, 3) ENTRY(MemPoolSetAttribute, 3) ENTRY(MemPoolTrimTo, 2)
ENTRY(ModuleEnumerateFunctions, 3) ENTRY(ModuleGetFunction, 3) ENTRY(ModuleGetFunctionCount, 2)
ENTRY(ModuleGetGlobal_v2, 4) ENTRY(ModuleGetLoadingMode, 1) ENTRY(ModuleLoad, 2) ENTRY(ModuleLoadData, 2)
ENTRY(ModuleLoadDataEx, 5) ENTRY(ModuleUnload, 1) ENTRY(OccupancyAvailableDynamicSMemPerBlock, 4)
ENTRY(OccupancyMaxActiveBlocksPerMultiprocessor, 4) ENTRY(OccupancyMaxActiveClusters, 3)
ENTRY(OccupancyMaxPotentialBlockSize, 6) ENTRY(OccupancyMaxPotentialClusterSize, 3) ENTRY(ParamSetSize, 2)
ENTRY(ParamSeti, 3) ENTRY(ParamSetv, 4) ENTRY(PointerGetAttribute, 3) ENTRY(PointerGetAttributes, 4)
ENTRY(ProfilerStart, 0) ENTRY(StreamCreate, 2) ENTRY(StreamCreateWithPriority, 3) ENTRY(StreamDestroy_v2, 1)
ENTRY(StreamGetGreenCtx, 2) ENTRY(TensorMapEncodeTiled, 12) ENTRY(ThreadExchangeStreamCaptureMode, 1)

// Calls that take a stream.
ENTRY_PTSZ(EventRecord, 2) ENTRY_PTSZ(EventRecordWithFlags, 3) ENTRY_PTSZ(GraphInstantiateWithParams, 3)
ENTRY_PTSZ(GraphLaunch, 2) ENTRY_PTSZ(GraphUpload, 2) ENTRY_PTSZ(LaunchCooperativeKernel, 10)
ENTRY_PTSZ(LaunchHostFunc, 3) ENTRY_PTSZ(LaunchKernel, 11) ENTRY_PTSZ(LaunchKernelEx, 4) ENTRY_PTSZ(MemAllocAsync, 3)
ENTRY_PTSZ(MemAllocFromPoolAsync, 4) ENTRY_PTSZ(MemFreeAsync, 2) ENTRY_PTSZ(MemPrefetchAsync, 4)
ENTRY_PTSZ(MemPrefetchAsync_v2, 5) ENTRY_PTSZ(Memcpy2DAsync_v2, 2) ENTRY_PTSZ(Memcpy3DAsync_v2, 2)
ENTRY_PTSZ(MemcpyAsync, 4) ENTRY_PTSZ(MemcpyAtoHAsync_v2, 5) ENTRY_PTSZ(MemcpyDtoDAsync_v2, 4)
ENTRY_PTSZ(MemcpyDtoHAsync_v2, 4) ENTRY_PTSZ(MemcpyHtoAAsync_v2, 5) ENTRY_PTSZ(MemcpyHtoDAsync_v2, 4)
ENTRY_PTSZ(MemcpyPeerAsync, 6) ENTRY_PTSZ(MemsetD16Async, 4) ENTRY_PTSZ(MemsetD2D16Async, 6)
ENTRY_PTSZ(MemsetD2D32Async, 6) ENTRY_PTSZ(MemsetD2D8Async, 6) ENTRY_PTSZ(MemsetD32Async, 4)
ENTRY_PTSZ(MemsetD8Async, 4) ENTRY_PTSZ(StreamAddCallback, 4) ENTRY_PTSZ(StreamAttachMemAsync, 4)
ENTRY_PTSZ(StreamBeginCapture_v2, 2) ENTRY_PTSZ(StreamEndCapture, 2) ENTRY_PTSZ(StreamGetCaptureInfo, 3)
ENTRY_PTSZ(StreamGetCaptureInfo_v2, 6) ENTRY_PTSZ(StreamGetCaptureInfo_v3, 7) ENTRY_PTSZ(StreamGetCtx, 2)
ENTRY_PTSZ(StreamGetCtx_v2, 3) ENTRY_PTSZ(StreamGetDevice, 2) ENTRY_PTSZ(StreamGetFlags, 2) ENTRY_PTSZ(StreamGetId, 2)
ENTRY_PTSZ(StreamGetPriority, 2) ENTRY_PTSZ(StreamIsCapturing, 2) ENTRY_PTSZ(StreamQuery, 1)
ENTRY_PTSZ(StreamSynchronize, 1) ENTRY_PTSZ(StreamWaitEvent, 3) ENTRY_PTSZ(StreamWriteValue32_v2, 4)

// Calls that imply the default stream.
ENTRY_PTDS(Memcpy, 3) ENTRY_PTDS(Memcpy2DUnaligned_v2, 1) ENTRY_PTDS(Memcpy2D_v2, 1) ENTRY_PTDS(Memcpy3D_v2, 1)
ENTRY_PTDS(MemcpyAtoA_v2, 5) ENTRY_PTDS(MemcpyAtoH_v2, 4) ENTRY_PTDS(MemcpyDtoD_v2, 3) ENTRY_PTDS(MemcpyDtoH_v2, 3)
ENTRY_PTDS(MemcpyHtoA_v2, 4) ENTRY_PTDS(MemcpyHtoD_v2, 3) ENTRY_PTDS(MemcpyPeer, 5) ENTRY_PTDS(MemsetD16_v2, 3)
ENTRY_PTDS(MemsetD2D16_v2, 5) ENTRY_PTDS(MemsetD2D32_v2, 5) ENTRY_PTDS(MemsetD2D8_v2, 5) ENTRY_PTDS(MemsetD32_v2, 3)
ENTRY_PTDS(MemsetD8_v2, 3)

// Calls that do the same as another here, but perhaps for a last parameter that is a hint.
ALIAS(CtxDestroy, CtxDestroy_v2) ALIAS(CtxPopCurrent, CtxPopCurrent_v2) ALIAS(CtxPushCurrent, CtxPushCurrent_v2)
ALIAS(DeviceGetUuid_v2, DeviceGetUuid) ALIAS(DevicePrimaryCtxRelease, DevicePrimaryCtxRelease_v2)
ALIAS(DevicePrimaryCtxReset, DevicePrimaryCtxReset_v2) ALIAS(DevicePrimaryCtxSetFlags, DevicePrimaryCtxSetFlags_v2)
ALIAS(EventDestroy, EventDestroy_v2) ALIAS(EventElapsedTime_v2, EventElapsedTime) ALIAS(LinkAddData, LinkAddData_v2)
ALIAS(LinkAddFile, LinkAddFile_v2) ALIAS(LinkCreate, LinkCreate_v2) ALIAS(MemAdvise_v2, MemAdvise)
ALIAS(MemHostRegister, MemHostRegister_v2) ALIAS(Memcpy3DPeer, Memcpy3D_v2) ALIAS(Memcpy3DPeerAsync, Memcpy3DAsync_v2)
ALIAS(Memcpy3DPeerAsync_ptsz, Memcpy3DAsync_v2_ptsz) ALIAS(Memcpy3DPeer_ptds, Memcpy3D_v2_ptds)
ALIAS(MemcpyAtoD_v2, MemcpyAtoH_v2) ALIAS(MemcpyAtoD_v2_ptds, MemcpyAtoH_v2_ptds) ALIAS(MemcpyDtoA_v2, MemcpyHtoA_v2)
ALIAS(MemcpyDtoA_v2_ptds, MemcpyHtoA_v2_ptds) ALIAS(ModuleLoadFatBinary, ModuleLoadData)
ALIAS(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags, OccupancyMaxActiveBlocksPerMultiprocessor)
ALIAS(OccupancyMaxPotentialBlockSizeWithFlags, OccupancyMaxPotentialBlockSize) ALIAS(ProfilerStop, ProfilerStart)
ALIAS(StreamDestroy, StreamDestroy_v2) ALIAS(StreamWriteValue32, StreamWriteValue32_v2)
ALIAS(StreamWriteValue32_ptsz, StreamWriteValue32_v2_ptsz)

// The one parameter that is no word.
int cuParamSetf(uintptr_t function, int offset, float value) {
  return cuParamSetv(function, offset, (uintptr_t)&value, sizeof value);
}

// A forked child can still ask what its calls have returned.
static int describe_refusal(int code, char **out, char *text) {
  if (out) *out = code == not_initialized ? text : NULL;
  return out && *out ? 0 : refuse_forked_child();
}

int cuGetErrorName(int code, char **name) {
  return forked ? describe_refusal(code, name, "CUDA_ERROR_NOT_INITIALIZED") : goGetErrorName(code, (void *)name);
}

int cuGetErrorString(int code, char **text) {
  return forked ? describe_refusal(code, text, "not initialized") : goGetErrorString(code, (void *)text);
}
