// The symbols of this package's calls.

#include "../core/entry.h"
#include "_cgo_export.h"

ENTRY(FuncGetAttribute, 3) ENTRY(FuncGetModule, 2) ENTRY(FuncGetName, 2) ENTRY(FuncGetParamInfo, 4)
ENTRY(FuncIsLoaded, 2) ENTRY(FuncLoad, 1) ENTRY(FuncSetAttribute, 3) ENTRY(FuncSetBlockShape, 4)
ENTRY(FuncSetCacheConfig, 2) ENTRY(FuncSetSharedMemConfig, 2) ENTRY(FuncSetSharedSize, 2) ENTRY(KernelGetAttribute, 4)
ENTRY(KernelGetFunction, 2) ENTRY(KernelGetLibrary, 2) ENTRY(KernelGetName, 2) ENTRY(KernelGetParamInfo, 4)
ENTRY(KernelSetAttribute, 4) ENTRY(KernelSetCacheConfig, 3) ENTRY(Launch, 1) ENTRY(LaunchGrid, 3)
ENTRY(LaunchGridAsync, 4) ENTRY(LibraryEnumerateKernels, 3) ENTRY(LibraryGetGlobal, 4) ENTRY(LibraryGetKernel, 3)
ENTRY(LibraryGetKernelCount, 2) ENTRY(LibraryGetManaged, 4) ENTRY(LibraryGetModule, 2) ENTRY(LibraryLoadData, 8)
ENTRY(LibraryLoadFromFile, 8) ENTRY(LibraryUnload, 1) ENTRY(LinkAddData_v2, 8) ENTRY(LinkAddFile_v2, 6)
ENTRY(LinkComplete, 3) ENTRY(LinkCreate_v2, 4) ENTRY(LinkDestroy, 1) ENTRY(ModuleEnumerateFunctions, 3)
ENTRY(ModuleGetFunction, 3) ENTRY(ModuleGetFunctionCount, 2) ENTRY(ModuleGetGlobal_v2, 4) ENTRY(ModuleGetLoadingMode, 1)
ENTRY(ModuleLoad, 2) ENTRY(ModuleLoadData, 2) ENTRY(ModuleLoadDataEx, 5) ENTRY(ModuleUnload, 1)
ENTRY(OccupancyAvailableDynamicSMemPerBlock, 4) ENTRY(OccupancyMaxActiveBlocksPerMultiprocessor, 4)
ENTRY(OccupancyMaxActiveClusters, 3) ENTRY(OccupancyMaxPotentialBlockSize, 6) ENTRY(OccupancyMaxPotentialClusterSize, 3)
ENTRY(ParamSetSize, 2) ENTRY(ParamSeti, 3) ENTRY(ParamSetv, 4)

ENTRY_PTSZ(LaunchCooperativeKernel, 10) ENTRY_PTSZ(LaunchKernel, 11) ENTRY_PTSZ(LaunchKernelEx, 4)

ALIAS(LinkAddData, LinkAddData_v2) ALIAS(LinkAddFile, LinkAddFile_v2) ALIAS(LinkCreate, LinkCreate_v2)
ALIAS(ModuleLoadFatBinary, ModuleLoadData)
ALIAS(OccupancyMaxActiveBlocksPerMultiprocessorWithFlags, OccupancyMaxActiveBlocksPerMultiprocessor)
ALIAS(OccupancyMaxPotentialBlockSizeWithFlags, OccupancyMaxPotentialBlockSize)

// The one parameter that is no word.
int cuParamSetf(uintptr_t function, int offset, float value) {
  return cuParamSetv(function, offset, (uintptr_t)&value, sizeof value);
}
