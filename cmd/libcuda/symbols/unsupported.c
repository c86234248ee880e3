// The rest of CUDA 12.9's driver API. Programs that name these calls link and
// load; each says once that the emulator lacks it.

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "../core/host.h"

enum { not_supported = 801 };

static int refuse(const char *name, atomic_bool *reported) {
  if (forked) return refuse_forked_child();
  if (!atomic_exchange(reported, 1))
    fprintf(stderr, "cuasync emulator: %s is not implemented (CUDA_ERROR_NOT_SUPPORTED)\n", name);
  return not_supported;
}

// NVIDIA's libraries ask for tables of private functions. Its compilers do without
// theirs, so only the table that the CUDA runtime asks for first gets a message.
int cuGetExportTable(const void **table, const unsigned char id[16]) {
  static const unsigned char runtime[16] = {0x6b, 0xd5, 0xfb, 0x6c, 0x5b, 0xf4, 0xe7, 0x4a,
                                            0x89, 0x87, 0xd9, 0x39, 0x12, 0xfd, 0x9d, 0xf9};
  static atomic_bool reported;
  if (forked) return refuse_forked_child();
  if (table) *table = NULL;
  if (id && !memcmp(id, runtime, sizeof runtime) && !atomic_exchange(&reported, 1))
    fputs("cuasync emulator: the CUDA runtime, and libraries built on it, need private parts of NVIDIA's driver; "
          "only programs that use the driver API run here (CUDA_ERROR_NOT_SUPPORTED)\n", stderr);
  return not_supported;
}

#define REFUSE(name)                 \
  int name(void) {                   \
    static atomic_bool reported;     \
    return refuse(#name, &reported); \
  }

REFUSE(cuArrayGetMemoryRequirements) REFUSE(cuArrayGetPlane) REFUSE(cuArrayGetSparseProperties)
REFUSE(cuCheckpointProcessCheckpoint) REFUSE(cuCheckpointProcessGetRestoreThreadId) REFUSE(cuCheckpointProcessGetState)
REFUSE(cuCheckpointProcessLock) REFUSE(cuCheckpointProcessRestore) REFUSE(cuCheckpointProcessUnlock)
REFUSE(cuCoredumpGetAttribute) REFUSE(cuCoredumpGetAttributeGlobal) REFUSE(cuCoredumpSetAttribute)
REFUSE(cuCoredumpSetAttributeGlobal) REFUSE(cuCtxFromGreenCtx) REFUSE(cuCtxGetDevResource) REFUSE(cuCtxGetExecAffinity)
REFUSE(cuCtxRecordEvent) REFUSE(cuCtxWaitEvent) REFUSE(cuDestroyExternalMemory) REFUSE(cuDestroyExternalSemaphore)
REFUSE(cuDevResourceGenerateDesc) REFUSE(cuDevSmResourceSplitByCount) REFUSE(cuDeviceGetDevResource)
REFUSE(cuDeviceGetExecAffinitySupport) REFUSE(cuDeviceGetGraphMemAttribute) REFUSE(cuDeviceGetLuid)
REFUSE(cuDeviceGetNvSciSyncAttributes) REFUSE(cuDeviceGetProperties) REFUSE(cuDeviceGetTexture1DLinearMaxWidth)
REFUSE(cuDeviceGraphMemTrim) REFUSE(cuDeviceRegisterAsyncNotification) REFUSE(cuDeviceSetGraphMemAttribute)
REFUSE(cuDeviceUnregisterAsyncNotification) REFUSE(cuExternalMemoryGetMappedBuffer)
REFUSE(cuExternalMemoryGetMappedMipmappedArray) REFUSE(cuFlushGPUDirectRDMAWrites) REFUSE(cuGraphAddBatchMemOpNode)
REFUSE(cuGraphAddChildGraphNode) REFUSE(cuGraphAddDependencies) REFUSE(cuGraphAddDependencies_v2)
REFUSE(cuGraphAddEmptyNode) REFUSE(cuGraphAddEventRecordNode) REFUSE(cuGraphAddEventWaitNode)
REFUSE(cuGraphAddExternalSemaphoresSignalNode) REFUSE(cuGraphAddExternalSemaphoresWaitNode) REFUSE(cuGraphAddHostNode)
REFUSE(cuGraphAddKernelNode_v2) REFUSE(cuGraphAddMemAllocNode) REFUSE(cuGraphAddMemFreeNode)
REFUSE(cuGraphAddMemcpyNode) REFUSE(cuGraphAddMemsetNode) REFUSE(cuGraphAddNode) REFUSE(cuGraphAddNode_v2)
REFUSE(cuGraphBatchMemOpNodeGetParams) REFUSE(cuGraphBatchMemOpNodeSetParams) REFUSE(cuGraphChildGraphNodeGetGraph)
REFUSE(cuGraphClone) REFUSE(cuGraphConditionalHandleCreate) REFUSE(cuGraphCreate) REFUSE(cuGraphDebugDotPrint)
REFUSE(cuGraphDestroyNode) REFUSE(cuGraphEventRecordNodeGetEvent) REFUSE(cuGraphEventRecordNodeSetEvent)
REFUSE(cuGraphEventWaitNodeGetEvent) REFUSE(cuGraphEventWaitNodeSetEvent) REFUSE(cuGraphExecBatchMemOpNodeSetParams)
REFUSE(cuGraphExecChildGraphNodeSetParams) REFUSE(cuGraphExecEventRecordNodeSetEvent)
REFUSE(cuGraphExecEventWaitNodeSetEvent) REFUSE(cuGraphExecExternalSemaphoresSignalNodeSetParams)
REFUSE(cuGraphExecExternalSemaphoresWaitNodeSetParams) REFUSE(cuGraphExecGetFlags) REFUSE(cuGraphExecHostNodeSetParams)
REFUSE(cuGraphExecKernelNodeSetParams_v2) REFUSE(cuGraphExecMemcpyNodeSetParams) REFUSE(cuGraphExecMemsetNodeSetParams)
REFUSE(cuGraphExecNodeSetParams) REFUSE(cuGraphExternalSemaphoresSignalNodeGetParams)
REFUSE(cuGraphExternalSemaphoresSignalNodeSetParams) REFUSE(cuGraphExternalSemaphoresWaitNodeGetParams)
REFUSE(cuGraphExternalSemaphoresWaitNodeSetParams) REFUSE(cuGraphGetEdges) REFUSE(cuGraphGetEdges_v2)
REFUSE(cuGraphGetNodes) REFUSE(cuGraphGetRootNodes) REFUSE(cuGraphHostNodeGetParams) REFUSE(cuGraphHostNodeSetParams)
REFUSE(cuGraphKernelNodeCopyAttributes) REFUSE(cuGraphKernelNodeGetAttribute) REFUSE(cuGraphKernelNodeGetParams_v2)
REFUSE(cuGraphKernelNodeSetAttribute) REFUSE(cuGraphKernelNodeSetParams_v2) REFUSE(cuGraphMemAllocNodeGetParams)
REFUSE(cuGraphMemFreeNodeGetParams) REFUSE(cuGraphMemcpyNodeGetParams) REFUSE(cuGraphMemcpyNodeSetParams)
REFUSE(cuGraphMemsetNodeGetParams) REFUSE(cuGraphMemsetNodeSetParams) REFUSE(cuGraphNodeFindInClone)
REFUSE(cuGraphNodeGetDependencies) REFUSE(cuGraphNodeGetDependencies_v2) REFUSE(cuGraphNodeGetDependentNodes)
REFUSE(cuGraphNodeGetDependentNodes_v2) REFUSE(cuGraphNodeGetEnabled) REFUSE(cuGraphNodeGetType)
REFUSE(cuGraphNodeSetEnabled) REFUSE(cuGraphNodeSetParams) REFUSE(cuGraphReleaseUserObject)
REFUSE(cuGraphRemoveDependencies) REFUSE(cuGraphRemoveDependencies_v2) REFUSE(cuGraphRetainUserObject)
REFUSE(cuGraphicsMapResources) REFUSE(cuGraphicsMapResources_ptsz) REFUSE(cuGraphicsResourceGetMappedMipmappedArray)
REFUSE(cuGraphicsResourceGetMappedPointer_v2) REFUSE(cuGraphicsResourceSetMapFlags_v2)
REFUSE(cuGraphicsSubResourceGetMappedArray) REFUSE(cuGraphicsUnmapResources) REFUSE(cuGraphicsUnmapResources_ptsz)
REFUSE(cuGraphicsUnregisterResource) REFUSE(cuGreenCtxCreate) REFUSE(cuGreenCtxDestroy) REFUSE(cuGreenCtxGetDevResource)
REFUSE(cuGreenCtxRecordEvent) REFUSE(cuGreenCtxStreamCreate) REFUSE(cuGreenCtxWaitEvent) REFUSE(cuImportExternalMemory)
REFUSE(cuImportExternalSemaphore) REFUSE(cuIpcCloseMemHandle) REFUSE(cuIpcGetEventHandle) REFUSE(cuIpcGetMemHandle)
REFUSE(cuIpcOpenEventHandle) REFUSE(cuIpcOpenMemHandle_v2) REFUSE(cuLaunchCooperativeKernelMultiDevice)
REFUSE(cuLibraryGetUnifiedFunction) REFUSE(cuLogsCurrent) REFUSE(cuLogsDumpToFile) REFUSE(cuLogsDumpToMemory)
REFUSE(cuLogsRegisterCallback) REFUSE(cuLogsUnregisterCallback) REFUSE(cuMemAddressFree) REFUSE(cuMemAddressReserve)
REFUSE(cuMemBatchDecompressAsync) REFUSE(cuMemBatchDecompressAsync_ptsz) REFUSE(cuMemCreate)
REFUSE(cuMemExportToShareableHandle) REFUSE(cuMemGetAccess) REFUSE(cuMemGetAllocationGranularity)
REFUSE(cuMemGetAllocationPropertiesFromHandle) REFUSE(cuMemGetHandleForAddressRange)
REFUSE(cuMemImportFromShareableHandle) REFUSE(cuMemMap) REFUSE(cuMemMapArrayAsync) REFUSE(cuMemMapArrayAsync_ptsz)
REFUSE(cuMemPoolExportPointer) REFUSE(cuMemPoolExportToShareableHandle) REFUSE(cuMemPoolImportFromShareableHandle)
REFUSE(cuMemPoolImportPointer) REFUSE(cuMemRangeGetAttribute) REFUSE(cuMemRangeGetAttributes) REFUSE(cuMemRelease)
REFUSE(cuMemRetainAllocationHandle) REFUSE(cuMemSetAccess) REFUSE(cuMemUnmap) REFUSE(cuMemcpy3DBatchAsync)
REFUSE(cuMemcpy3DBatchAsync_ptsz) REFUSE(cuMemcpyBatchAsync) REFUSE(cuMemcpyBatchAsync_ptsz)
REFUSE(cuMipmappedArrayCreate) REFUSE(cuMipmappedArrayDestroy) REFUSE(cuMipmappedArrayGetLevel)
REFUSE(cuMipmappedArrayGetMemoryRequirements) REFUSE(cuMipmappedArrayGetSparseProperties) REFUSE(cuModuleGetSurfRef)
REFUSE(cuModuleGetTexRef) REFUSE(cuMulticastAddDevice) REFUSE(cuMulticastBindAddr) REFUSE(cuMulticastBindMem)
REFUSE(cuMulticastCreate) REFUSE(cuMulticastGetGranularity) REFUSE(cuMulticastUnbind) REFUSE(cuParamSetTexRef)
REFUSE(cuPointerSetAttribute) REFUSE(cuProfilerInitialize) REFUSE(cuSignalExternalSemaphoresAsync)
REFUSE(cuSignalExternalSemaphoresAsync_ptsz) REFUSE(cuStreamBatchMemOp_v2) REFUSE(cuStreamBatchMemOp_v2_ptsz)
REFUSE(cuStreamBeginCaptureToGraph) REFUSE(cuStreamBeginCaptureToGraph_ptsz) REFUSE(cuStreamCopyAttributes)
REFUSE(cuStreamCopyAttributes_ptsz) REFUSE(cuStreamGetAttribute) REFUSE(cuStreamGetAttribute_ptsz)
REFUSE(cuStreamSetAttribute) REFUSE(cuStreamSetAttribute_ptsz) REFUSE(cuStreamUpdateCaptureDependencies)
REFUSE(cuStreamUpdateCaptureDependencies_ptsz) REFUSE(cuStreamUpdateCaptureDependencies_v2)
REFUSE(cuStreamUpdateCaptureDependencies_v2_ptsz) REFUSE(cuStreamWaitValue32_v2) REFUSE(cuStreamWaitValue32_v2_ptsz)
REFUSE(cuStreamWaitValue64_v2) REFUSE(cuStreamWaitValue64_v2_ptsz) REFUSE(cuStreamWriteValue64_v2)
REFUSE(cuStreamWriteValue64_v2_ptsz) REFUSE(cuSurfObjectCreate) REFUSE(cuSurfObjectDestroy)
REFUSE(cuSurfObjectGetResourceDesc) REFUSE(cuSurfRefGetArray) REFUSE(cuSurfRefSetArray) REFUSE(cuTensorMapEncodeIm2col)
REFUSE(cuTensorMapEncodeIm2colWide) REFUSE(cuTexObjectCreate)
REFUSE(cuTexObjectDestroy) REFUSE(cuTexObjectGetResourceDesc) REFUSE(cuTexObjectGetResourceViewDesc)
REFUSE(cuTexObjectGetTextureDesc) REFUSE(cuTexRefCreate) REFUSE(cuTexRefDestroy) REFUSE(cuTexRefGetAddressMode)
REFUSE(cuTexRefGetAddress_v2) REFUSE(cuTexRefGetArray) REFUSE(cuTexRefGetBorderColor) REFUSE(cuTexRefGetFilterMode)
REFUSE(cuTexRefGetFlags) REFUSE(cuTexRefGetFormat) REFUSE(cuTexRefGetMaxAnisotropy) REFUSE(cuTexRefGetMipmapFilterMode)
REFUSE(cuTexRefGetMipmapLevelBias) REFUSE(cuTexRefGetMipmapLevelClamp) REFUSE(cuTexRefGetMipmappedArray)
REFUSE(cuTexRefSetAddress2D_v3) REFUSE(cuTexRefSetAddressMode) REFUSE(cuTexRefSetAddress_v2) REFUSE(cuTexRefSetArray)
REFUSE(cuTexRefSetBorderColor) REFUSE(cuTexRefSetFilterMode) REFUSE(cuTexRefSetFlags) REFUSE(cuTexRefSetFormat)
REFUSE(cuTexRefSetMaxAnisotropy) REFUSE(cuTexRefSetMipmapFilterMode) REFUSE(cuTexRefSetMipmapLevelBias)
REFUSE(cuTexRefSetMipmapLevelClamp) REFUSE(cuTexRefSetMipmappedArray) REFUSE(cuUserObjectCreate)
REFUSE(cuUserObjectRelease) REFUSE(cuUserObjectRetain) REFUSE(cuWaitExternalSemaphoresAsync)
REFUSE(cuWaitExternalSemaphoresAsync_ptsz)
