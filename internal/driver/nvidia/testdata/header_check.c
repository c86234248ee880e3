// Compiles only if our declarations agree with NVIDIA's headers.
#include <cuda.h>
#include <cudaTypedefs.h>

#include "../libcuda.h"

#define CHECK(condition) _Static_assert(condition, #condition);

#define CONSTANT(name, value) CHECK((long)CU_##name == value)
NV_CONSTANTS(CONSTANT)
CHECK((long)NV_SUCCESS == CUDA_SUCCESS)
CHECK((long)NV_ERROR_NOT_SUPPORTED == CUDA_ERROR_NOT_SUPPORTED)

// Each prototype is the one of the version that the table names.
#define PROTOTYPE(name, suffix, version, parameters) \
  _Static_assert(__builtin_types_compatible_p(PFN_##name##_v##version, nv_result(*) parameters), #name);
NV_SYMBOLS(PROTOTYPE)

// Each symbol is the one that cuda.h's macros choose. CUDA 12.8 gave
// cuEventElapsedTime a second symbol, which older drivers lack.
#undef cuEventElapsedTime
#define TEXT(x) #x
#define SYMBOL(name, suffix, version, parameters) \
  _Static_assert(__builtin_strcmp(TEXT(name), #name #suffix) == 0, #name);
NV_SYMBOLS(SYMBOL)

#define LAYOUT(ours, theirs) CHECK(sizeof(ours) == sizeof(theirs) && _Alignof(ours) >= _Alignof(theirs))
#define FIELD(ours, a, theirs, b) \
  CHECK(offsetof(ours, a) == offsetof(theirs, b) && sizeof(((ours *)0)->a) == sizeof(((theirs *)0)->b))

LAYOUT(nv_tensor_map, CUtensorMap)

LAYOUT(nv_launch_attribute, CUlaunchAttribute)
FIELD(nv_launch_attribute, id, CUlaunchAttribute, id)
FIELD(nv_launch_attribute, value.cooperative, CUlaunchAttribute, value.cooperative)
FIELD(nv_launch_attribute, value.cluster.x, CUlaunchAttribute, value.clusterDim.x)
FIELD(nv_launch_attribute, value.cluster.y, CUlaunchAttribute, value.clusterDim.y)
FIELD(nv_launch_attribute, value.cluster.z, CUlaunchAttribute, value.clusterDim.z)
FIELD(nv_launch_attribute, value.policy, CUlaunchAttribute, value.clusterSchedulingPolicyPreference)

LAYOUT(nv_launch_config, CUlaunchConfig)
FIELD(nv_launch_config, grid.x, CUlaunchConfig, gridDimX)
FIELD(nv_launch_config, grid.y, CUlaunchConfig, gridDimY)
FIELD(nv_launch_config, grid.z, CUlaunchConfig, gridDimZ)
FIELD(nv_launch_config, block.x, CUlaunchConfig, blockDimX)
FIELD(nv_launch_config, block.y, CUlaunchConfig, blockDimY)
FIELD(nv_launch_config, block.z, CUlaunchConfig, blockDimZ)
FIELD(nv_launch_config, shared_bytes, CUlaunchConfig, sharedMemBytes)
FIELD(nv_launch_config, stream, CUlaunchConfig, hStream)
FIELD(nv_launch_config, attributes, CUlaunchConfig, attrs)
FIELD(nv_launch_config, attribute_count, CUlaunchConfig, numAttrs)

LAYOUT(nv_rows, CUDA_MEMCPY2D)
FIELD(nv_rows, src.type, CUDA_MEMCPY2D, srcMemoryType)
FIELD(nv_rows, src.address, CUDA_MEMCPY2D, srcDevice)
FIELD(nv_rows, src.pitch, CUDA_MEMCPY2D, srcPitch)
FIELD(nv_rows, dst.type, CUDA_MEMCPY2D, dstMemoryType)
FIELD(nv_rows, dst.address, CUDA_MEMCPY2D, dstDevice)
FIELD(nv_rows, dst.pitch, CUDA_MEMCPY2D, dstPitch)
FIELD(nv_rows, bytes, CUDA_MEMCPY2D, WidthInBytes)
FIELD(nv_rows, count, CUDA_MEMCPY2D, Height)

LAYOUT(nv_update_info, CUgraphExecUpdateResultInfo)
FIELD(nv_update_info, reason, CUgraphExecUpdateResultInfo, result)
