// The few OpenCL built-ins that kernels.cl uses, for clang's NVPTX target with -cl-no-stdinc.

typedef unsigned char uchar;
typedef float float4 __attribute__((ext_vector_type(4)));

#define SPECIAL(name, axis) ((axis) ? __nvvm_read_ptx_sreg_##name##_y() : __nvvm_read_ptx_sreg_##name##_x())
#define get_local_id(axis) SPECIAL(tid, axis)
#define get_group_id(axis) SPECIAL(ctaid, axis)
#define get_global_id(axis) (get_group_id(axis) * SPECIAL(ntid, axis) + get_local_id(axis))
#define get_global_size(axis) (SPECIAL(nctaid, axis) * SPECIAL(ntid, axis))
#define barrier(fences) __syncthreads()

// libdevice's full-precision functions, as CUDA uses without fast math.
float __nv_expf(float), __nv_logf(float), __nv_rsqrtf(float);
#define exp __nv_expf
#define log __nv_logf
#define rsqrt __nv_rsqrtf
#define sqrt __nvvm_sqrt_rn_f
#define fabs __builtin_fabsf
#define fmax __builtin_fmaxf
#define min __builtin_elementwise_min
#define max __builtin_elementwise_max
#define atomic_add(p, n) __atomic_fetch_add(p, n, __ATOMIC_RELAXED)
