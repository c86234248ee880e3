// The symbols of this package's calls.

#include "../core/entry.h"
#include "_cgo_export.h"

ENTRY(EmulatorRunSparse, 3) ENTRY(EventCreate, 2) ENTRY(EventDestroy_v2, 1) ENTRY(EventElapsedTime, 3)
ENTRY(EventQuery, 1) ENTRY(EventSynchronize, 1) ENTRY(GraphDestroy, 1) ENTRY(GraphExecDestroy, 1)
ENTRY(GraphExecUpdate_v2, 3) ENTRY(GraphInstantiateWithFlags, 3) ENTRY(GraphInstantiate_v2, 5) ENTRY(StreamCreate, 2)
ENTRY(StreamCreateWithPriority, 3) ENTRY(StreamDestroy_v2, 1) ENTRY(StreamGetGreenCtx, 2)

ENTRY_PTSZ(EventRecord, 2) ENTRY_PTSZ(EventRecordWithFlags, 3) ENTRY_PTSZ(GraphInstantiateWithParams, 3)
ENTRY_PTSZ(GraphLaunch, 2) ENTRY_PTSZ(GraphUpload, 2) ENTRY_PTSZ(LaunchHostFunc, 3) ENTRY_PTSZ(StreamAddCallback, 4)
ENTRY_PTSZ(StreamBeginCapture_v2, 2) ENTRY_PTSZ(StreamEndCapture, 2) ENTRY_PTSZ(StreamGetCaptureInfo, 3)
ENTRY_PTSZ(StreamGetCaptureInfo_v2, 6) ENTRY_PTSZ(StreamGetCaptureInfo_v3, 7) ENTRY_PTSZ(StreamGetCtx, 2)
ENTRY_PTSZ(StreamGetCtx_v2, 3) ENTRY_PTSZ(StreamGetDevice, 2) ENTRY_PTSZ(StreamGetFlags, 2) ENTRY_PTSZ(StreamGetId, 2)
ENTRY_PTSZ(StreamGetPriority, 2) ENTRY_PTSZ(StreamIsCapturing, 2) ENTRY_PTSZ(StreamQuery, 1)
ENTRY_PTSZ(StreamSynchronize, 1) ENTRY_PTSZ(StreamWaitEvent, 3) ENTRY_PTSZ(StreamWriteValue32_v2, 4)

ALIAS(EventDestroy, EventDestroy_v2) ALIAS(EventElapsedTime_v2, EventElapsedTime) ALIAS(StreamDestroy, StreamDestroy_v2)
ALIAS(StreamWriteValue32, StreamWriteValue32_v2) ALIAS(StreamWriteValue32_ptsz, StreamWriteValue32_v2_ptsz)
