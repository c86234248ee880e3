package driver

// The CUresult values of CUDA 12.9.
const (
	Success                         Code = 0
	ErrInvalidValue                 Code = 1
	ErrOutOfMemory                  Code = 2
	ErrNotInitialized               Code = 3
	ErrDeinitialized                Code = 4
	ErrProfilerDisabled             Code = 5
	ErrProfilerNotInitialized       Code = 6
	ErrProfilerAlreadyStarted       Code = 7
	ErrProfilerAlreadyStopped       Code = 8
	ErrStubLibrary                  Code = 34
	ErrDeviceUnavailable            Code = 46
	ErrNoDevice                     Code = 100
	ErrInvalidDevice                Code = 101
	ErrDeviceNotLicensed            Code = 102
	ErrInvalidImage                 Code = 200
	ErrInvalidContext               Code = 201
	ErrContextAlreadyCurrent        Code = 202
	ErrMapFailed                    Code = 205
	ErrUnmapFailed                  Code = 206
	ErrArrayIsMapped                Code = 207
	ErrAlreadyMapped                Code = 208
	ErrNoBinaryForGPU               Code = 209
	ErrAlreadyAcquired              Code = 210
	ErrNotMapped                    Code = 211
	ErrNotMappedAsArray             Code = 212
	ErrNotMappedAsPointer           Code = 213
	ErrECCUncorrectable             Code = 214
	ErrUnsupportedLimit             Code = 215
	ErrContextAlreadyInUse          Code = 216
	ErrPeerAccessUnsupported        Code = 217
	ErrInvalidPTX                   Code = 218
	ErrInvalidGraphicsContext       Code = 219
	ErrNVLinkUncorrectable          Code = 220
	ErrJITCompilerNotFound          Code = 221
	ErrUnsupportedPTXVersion        Code = 222
	ErrJITCompilationDisabled       Code = 223
	ErrUnsupportedExecAffinity      Code = 224
	ErrUnsupportedDevsideSync       Code = 225
	ErrContained                    Code = 226
	ErrInvalidSource                Code = 300
	ErrFileNotFound                 Code = 301
	ErrSharedObjectSymbolNotFound   Code = 302
	ErrSharedObjectInitFailed       Code = 303
	ErrOperatingSystem              Code = 304
	ErrInvalidHandle                Code = 400
	ErrIllegalState                 Code = 401
	ErrLossyQuery                   Code = 402
	ErrNotFound                     Code = 500
	ErrNotReady                     Code = 600
	ErrIllegalAddress               Code = 700
	ErrLaunchOutOfResources         Code = 701
	ErrLaunchTimeout                Code = 702
	ErrLaunchIncompatibleTexturing  Code = 703
	ErrPeerAccessAlreadyEnabled     Code = 704
	ErrPeerAccessNotEnabled         Code = 705
	ErrPrimaryContextActive         Code = 708
	ErrContextIsDestroyed           Code = 709
	ErrAssert                       Code = 710
	ErrTooManyPeers                 Code = 711
	ErrHostMemoryAlreadyRegistered  Code = 712
	ErrHostMemoryNotRegistered      Code = 713
	ErrHardwareStackError           Code = 714
	ErrIllegalInstruction           Code = 715
	ErrMisalignedAddress            Code = 716
	ErrInvalidAddressSpace          Code = 717
	ErrInvalidPC                    Code = 718
	ErrLaunchFailed                 Code = 719
	ErrCooperativeLaunchTooLarge    Code = 720
	ErrTensorMemoryLeak             Code = 721
	ErrNotPermitted                 Code = 800
	ErrNotSupported                 Code = 801
	ErrSystemNotReady               Code = 802
	ErrSystemDriverMismatch         Code = 803
	ErrCompatNotSupportedOnDevice   Code = 804
	ErrMPSConnectionFailed          Code = 805
	ErrMPSRPCFailure                Code = 806
	ErrMPSServerNotReady            Code = 807
	ErrMPSMaxClientsReached         Code = 808
	ErrMPSMaxConnectionsReached     Code = 809
	ErrMPSClientTerminated          Code = 810
	ErrCDPNotSupported              Code = 811
	ErrCDPVersionMismatch           Code = 812
	ErrStreamCaptureUnsupported     Code = 900
	ErrStreamCaptureInvalidated     Code = 901
	ErrStreamCaptureMerge           Code = 902
	ErrStreamCaptureUnmatched       Code = 903
	ErrStreamCaptureUnjoined        Code = 904
	ErrStreamCaptureIsolation       Code = 905
	ErrStreamCaptureImplicit        Code = 906
	ErrCapturedEvent                Code = 907
	ErrStreamCaptureWrongThread     Code = 908
	ErrTimeout                      Code = 909
	ErrGraphExecUpdateFailure       Code = 910
	ErrExternalDevice               Code = 911
	ErrInvalidClusterSize           Code = 912
	ErrFunctionNotLoaded            Code = 913
	ErrInvalidResourceType          Code = 914
	ErrInvalidResourceConfiguration Code = 915
	ErrKeyRotation                  Code = 916
	ErrUnknown                      Code = 999
)

var codeNames = map[Code]string{
	Success:                         "CUDA_SUCCESS",
	ErrInvalidValue:                 "CUDA_ERROR_INVALID_VALUE",
	ErrOutOfMemory:                  "CUDA_ERROR_OUT_OF_MEMORY",
	ErrNotInitialized:               "CUDA_ERROR_NOT_INITIALIZED",
	ErrDeinitialized:                "CUDA_ERROR_DEINITIALIZED",
	ErrProfilerDisabled:             "CUDA_ERROR_PROFILER_DISABLED",
	ErrProfilerNotInitialized:       "CUDA_ERROR_PROFILER_NOT_INITIALIZED",
	ErrProfilerAlreadyStarted:       "CUDA_ERROR_PROFILER_ALREADY_STARTED",
	ErrProfilerAlreadyStopped:       "CUDA_ERROR_PROFILER_ALREADY_STOPPED",
	ErrStubLibrary:                  "CUDA_ERROR_STUB_LIBRARY",
	ErrDeviceUnavailable:            "CUDA_ERROR_DEVICE_UNAVAILABLE",
	ErrNoDevice:                     "CUDA_ERROR_NO_DEVICE",
	ErrInvalidDevice:                "CUDA_ERROR_INVALID_DEVICE",
	ErrDeviceNotLicensed:            "CUDA_ERROR_DEVICE_NOT_LICENSED",
	ErrInvalidImage:                 "CUDA_ERROR_INVALID_IMAGE",
	ErrInvalidContext:               "CUDA_ERROR_INVALID_CONTEXT",
	ErrContextAlreadyCurrent:        "CUDA_ERROR_CONTEXT_ALREADY_CURRENT",
	ErrMapFailed:                    "CUDA_ERROR_MAP_FAILED",
	ErrUnmapFailed:                  "CUDA_ERROR_UNMAP_FAILED",
	ErrArrayIsMapped:                "CUDA_ERROR_ARRAY_IS_MAPPED",
	ErrAlreadyMapped:                "CUDA_ERROR_ALREADY_MAPPED",
	ErrNoBinaryForGPU:               "CUDA_ERROR_NO_BINARY_FOR_GPU",
	ErrAlreadyAcquired:              "CUDA_ERROR_ALREADY_ACQUIRED",
	ErrNotMapped:                    "CUDA_ERROR_NOT_MAPPED",
	ErrNotMappedAsArray:             "CUDA_ERROR_NOT_MAPPED_AS_ARRAY",
	ErrNotMappedAsPointer:           "CUDA_ERROR_NOT_MAPPED_AS_POINTER",
	ErrECCUncorrectable:             "CUDA_ERROR_ECC_UNCORRECTABLE",
	ErrUnsupportedLimit:             "CUDA_ERROR_UNSUPPORTED_LIMIT",
	ErrContextAlreadyInUse:          "CUDA_ERROR_CONTEXT_ALREADY_IN_USE",
	ErrPeerAccessUnsupported:        "CUDA_ERROR_PEER_ACCESS_UNSUPPORTED",
	ErrInvalidPTX:                   "CUDA_ERROR_INVALID_PTX",
	ErrInvalidGraphicsContext:       "CUDA_ERROR_INVALID_GRAPHICS_CONTEXT",
	ErrNVLinkUncorrectable:          "CUDA_ERROR_NVLINK_UNCORRECTABLE",
	ErrJITCompilerNotFound:          "CUDA_ERROR_JIT_COMPILER_NOT_FOUND",
	ErrUnsupportedPTXVersion:        "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
	ErrJITCompilationDisabled:       "CUDA_ERROR_JIT_COMPILATION_DISABLED",
	ErrUnsupportedExecAffinity:      "CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY",
	ErrUnsupportedDevsideSync:       "CUDA_ERROR_UNSUPPORTED_DEVSIDE_SYNC",
	ErrContained:                    "CUDA_ERROR_CONTAINED",
	ErrInvalidSource:                "CUDA_ERROR_INVALID_SOURCE",
	ErrFileNotFound:                 "CUDA_ERROR_FILE_NOT_FOUND",
	ErrSharedObjectSymbolNotFound:   "CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND",
	ErrSharedObjectInitFailed:       "CUDA_ERROR_SHARED_OBJECT_INIT_FAILED",
	ErrOperatingSystem:              "CUDA_ERROR_OPERATING_SYSTEM",
	ErrInvalidHandle:                "CUDA_ERROR_INVALID_HANDLE",
	ErrIllegalState:                 "CUDA_ERROR_ILLEGAL_STATE",
	ErrLossyQuery:                   "CUDA_ERROR_LOSSY_QUERY",
	ErrNotFound:                     "CUDA_ERROR_NOT_FOUND",
	ErrNotReady:                     "CUDA_ERROR_NOT_READY",
	ErrIllegalAddress:               "CUDA_ERROR_ILLEGAL_ADDRESS",
	ErrLaunchOutOfResources:         "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
	ErrLaunchTimeout:                "CUDA_ERROR_LAUNCH_TIMEOUT",
	ErrLaunchIncompatibleTexturing:  "CUDA_ERROR_LAUNCH_INCOMPATIBLE_TEXTURING",
	ErrPeerAccessAlreadyEnabled:     "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED",
	ErrPeerAccessNotEnabled:         "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED",
	ErrPrimaryContextActive:         "CUDA_ERROR_PRIMARY_CONTEXT_ACTIVE",
	ErrContextIsDestroyed:           "CUDA_ERROR_CONTEXT_IS_DESTROYED",
	ErrAssert:                       "CUDA_ERROR_ASSERT",
	ErrTooManyPeers:                 "CUDA_ERROR_TOO_MANY_PEERS",
	ErrHostMemoryAlreadyRegistered:  "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",
	ErrHostMemoryNotRegistered:      "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED",
	ErrHardwareStackError:           "CUDA_ERROR_HARDWARE_STACK_ERROR",
	ErrIllegalInstruction:           "CUDA_ERROR_ILLEGAL_INSTRUCTION",
	ErrMisalignedAddress:            "CUDA_ERROR_MISALIGNED_ADDRESS",
	ErrInvalidAddressSpace:          "CUDA_ERROR_INVALID_ADDRESS_SPACE",
	ErrInvalidPC:                    "CUDA_ERROR_INVALID_PC",
	ErrLaunchFailed:                 "CUDA_ERROR_LAUNCH_FAILED",
	ErrCooperativeLaunchTooLarge:    "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
	ErrTensorMemoryLeak:             "CUDA_ERROR_TENSOR_MEMORY_LEAK",
	ErrNotPermitted:                 "CUDA_ERROR_NOT_PERMITTED",
	ErrNotSupported:                 "CUDA_ERROR_NOT_SUPPORTED",
	ErrSystemNotReady:               "CUDA_ERROR_SYSTEM_NOT_READY",
	ErrSystemDriverMismatch:         "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
	ErrCompatNotSupportedOnDevice:   "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE",
	ErrMPSConnectionFailed:          "CUDA_ERROR_MPS_CONNECTION_FAILED",
	ErrMPSRPCFailure:                "CUDA_ERROR_MPS_RPC_FAILURE",
	ErrMPSServerNotReady:            "CUDA_ERROR_MPS_SERVER_NOT_READY",
	ErrMPSMaxClientsReached:         "CUDA_ERROR_MPS_MAX_CLIENTS_REACHED",
	ErrMPSMaxConnectionsReached:     "CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED",
	ErrMPSClientTerminated:          "CUDA_ERROR_MPS_CLIENT_TERMINATED",
	ErrCDPNotSupported:              "CUDA_ERROR_CDP_NOT_SUPPORTED",
	ErrCDPVersionMismatch:           "CUDA_ERROR_CDP_VERSION_MISMATCH",
	ErrStreamCaptureUnsupported:     "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED",
	ErrStreamCaptureInvalidated:     "CUDA_ERROR_STREAM_CAPTURE_INVALIDATED",
	ErrStreamCaptureMerge:           "CUDA_ERROR_STREAM_CAPTURE_MERGE",
	ErrStreamCaptureUnmatched:       "CUDA_ERROR_STREAM_CAPTURE_UNMATCHED",
	ErrStreamCaptureUnjoined:        "CUDA_ERROR_STREAM_CAPTURE_UNJOINED",
	ErrStreamCaptureIsolation:       "CUDA_ERROR_STREAM_CAPTURE_ISOLATION",
	ErrStreamCaptureImplicit:        "CUDA_ERROR_STREAM_CAPTURE_IMPLICIT",
	ErrCapturedEvent:                "CUDA_ERROR_CAPTURED_EVENT",
	ErrStreamCaptureWrongThread:     "CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD",
	ErrTimeout:                      "CUDA_ERROR_TIMEOUT",
	ErrGraphExecUpdateFailure:       "CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE",
	ErrExternalDevice:               "CUDA_ERROR_EXTERNAL_DEVICE",
	ErrInvalidClusterSize:           "CUDA_ERROR_INVALID_CLUSTER_SIZE",
	ErrFunctionNotLoaded:            "CUDA_ERROR_FUNCTION_NOT_LOADED",
	ErrInvalidResourceType:          "CUDA_ERROR_INVALID_RESOURCE_TYPE",
	ErrInvalidResourceConfiguration: "CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION",
	ErrKeyRotation:                  "CUDA_ERROR_KEY_ROTATION",
	ErrUnknown:                      "CUDA_ERROR_UNKNOWN",
}
