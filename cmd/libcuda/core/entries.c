// The symbols of this package's calls.

#include "entry.h"
#include "_cgo_export.h"

ENTRY(CtxAttach, 2) ENTRY(CtxCreate_v2, 3) ENTRY(CtxCreate_v3, 5) ENTRY(CtxCreate_v4, 4) ENTRY(CtxDestroy_v2, 1)
ENTRY(CtxDetach, 1) ENTRY(CtxDisablePeerAccess, 1) ENTRY(CtxEnablePeerAccess, 2) ENTRY(CtxGetApiVersion, 2)
ENTRY(CtxGetCacheConfig, 1) ENTRY(CtxGetCurrent, 1) ENTRY(CtxGetDevice, 1) ENTRY(CtxGetFlags, 1) ENTRY(CtxGetId, 2)
ENTRY(CtxGetLimit, 2) ENTRY(CtxGetSharedMemConfig, 1) ENTRY(CtxGetStreamPriorityRange, 2) ENTRY(CtxPopCurrent_v2, 1)
ENTRY(CtxPushCurrent_v2, 1) ENTRY(CtxResetPersistingL2Cache, 0) ENTRY(CtxSetCacheConfig, 1) ENTRY(CtxSetCurrent, 1)
ENTRY(CtxSetFlags, 1) ENTRY(CtxSetLimit, 2) ENTRY(CtxSetSharedMemConfig, 1) ENTRY(CtxSynchronize, 0)
ENTRY(DeviceCanAccessPeer, 3) ENTRY(DeviceComputeCapability, 3) ENTRY(DeviceGet, 2) ENTRY(DeviceGetAttribute, 3)
ENTRY(DeviceGetByPCIBusId, 2) ENTRY(DeviceGetCount, 1) ENTRY(DeviceGetName, 3) ENTRY(DeviceGetP2PAttribute, 4)
ENTRY(DeviceGetPCIBusId, 3) ENTRY(DeviceGetUuid, 2) ENTRY(DevicePrimaryCtxGetState, 3)
ENTRY(DevicePrimaryCtxRelease_v2, 1) ENTRY(DevicePrimaryCtxReset_v2, 1) ENTRY(DevicePrimaryCtxRetain, 2)
ENTRY(DevicePrimaryCtxSetFlags_v2, 2) ENTRY(DeviceTotalMem_v2, 2) ENTRY(DriverGetVersion, 1) ENTRY(Init, 1)
ENTRY(ProfilerStart, 0) ENTRY(ThreadExchangeStreamCaptureMode, 1)

ALIAS(CtxDestroy, CtxDestroy_v2) ALIAS(CtxPopCurrent, CtxPopCurrent_v2) ALIAS(CtxPushCurrent, CtxPushCurrent_v2)
ALIAS(DeviceGetUuid_v2, DeviceGetUuid) ALIAS(DevicePrimaryCtxRelease, DevicePrimaryCtxRelease_v2)
ALIAS(DevicePrimaryCtxReset, DevicePrimaryCtxReset_v2) ALIAS(DevicePrimaryCtxSetFlags, DevicePrimaryCtxSetFlags_v2)
ALIAS(ProfilerStop, ProfilerStart)
