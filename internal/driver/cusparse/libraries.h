// The part of cuSPARSE 12 and cuSPARSELt that we call. These declarations are our
// own, so that building needs no toolkit; a test compiles them against NVIDIA's.
#ifndef CUASYNC_SPARSE_LIBRARIES_H
#define CUASYNC_SPARSE_LIBRARIES_H

#include <stddef.h>
#include <stdint.h>

// Each constant is NVIDIA's name after SP_.
#define SP_CONSTANTS(X)                   \
  X(CUSPARSE_STATUS_SUCCESS, 0)           \
  X(CUSPARSE_STATUS_ALLOC_FAILED, 2)      \
  X(CUSPARSE_STATUS_INVALID_VALUE, 3)     \
  X(CUSPARSE_STATUS_ARCH_MISMATCH, 4)     \
  X(CUSPARSE_STATUS_NOT_SUPPORTED, 10)    \
  X(CUSPARSE_INDEX_BASE_ZERO, 0)          \
  X(CUSPARSE_ORDER_ROW, 2)                \
  X(CUSPARSE_SPMV_ALG_DEFAULT, 0)         \
  X(CUSPARSE_SPMM_ALG_DEFAULT, 0)         \
  X(CUSPARSE_SDDMM_ALG_DEFAULT, 0)        \
  X(CUSPARSE_SPGEMM_DEFAULT, 0)           \
  X(CUSPARSELT_SPARSITY_50_PERCENT, 0)    \
  X(CUSPARSE_COMPUTE_32I, 0)              \
  X(CUSPARSE_COMPUTE_32F, 2)              \
  X(CUSPARSELT_MATMUL_ALG_DEFAULT, 0)     \
  X(CUSPARSELT_PRUNE_SPMMA_STRIP, 1)      \
  X(MAJOR_VERSION, 0)                     \
  X(MINOR_VERSION, 1)

#define SP_DECLARE_CONSTANT(name, value) SP_##name = value,
enum { SP_CONSTANTS(SP_DECLARE_CONSTANT) };

// An object that cuSPARSELt keeps in the caller's memory. Its size differs between
// versions: 512 bytes in 0.7, and 11,024 in the one that MLIR was written for.
typedef struct {
  unsigned char bytes[16384];
} __attribute__((aligned(1024))) sp_object;

// Enumerations are ints, and handles and descriptors are void pointers.
#define SP_PRODUCT void *, int, int, const void *, void *, void *, const void *, void *, int, int
#define SP_SPMV void *, int, const void *, void *, void *, const void *, void *, int, int
#define SP_SIZES void **, int64_t, int64_t, int64_t
#define SP_DESCRIPTOR sp_object *, sp_object *, int64_t, int64_t, int64_t, uint32_t, int, int

#define SP_CUSPARSE(X)                                                                                \
  X(int, cusparseCreate, (void **))                                                                   \
  X(int, cusparseDestroy, (void *))                                                                   \
  X(int, cusparseSetStream, (void *, void *))                                                         \
  X(int, cusparseCreateDnVec, (void **, int64_t, void *, int))                                        \
  X(int, cusparseCreateDnMat, (SP_SIZES, void *, int, int))                                           \
  X(int, cusparseCreateCoo, (SP_SIZES, void *, void *, void *, int, int, int))                        \
  X(int, cusparseCreateCsr, (SP_SIZES, void *, void *, void *, int, int, int, int))                   \
  X(int, cusparseCreateCsc, (SP_SIZES, void *, void *, void *, int, int, int, int))                   \
  X(int, cusparseCreateBsr, (SP_SIZES, int64_t, int64_t, void *, void *, void *, int, int, int, int, int)) \
  X(int, cusparseDestroyDnVec, (void *))                                                              \
  X(int, cusparseDestroyDnMat, (void *))                                                              \
  X(int, cusparseDestroySpMat, (void *))                                                              \
  X(int, cusparseSpMatGetSize, (void *, int64_t *, int64_t *, int64_t *))                             \
  X(int, cusparseCsrSetPointers, (void *, void *, void *, void *))                                    \
  X(int, cusparseSpMV_bufferSize, (SP_SPMV, size_t *))                                                \
  X(int, cusparseSpMV, (SP_SPMV, void *))                                                             \
  X(int, cusparseSpMM_bufferSize, (SP_PRODUCT, size_t *))                                             \
  X(int, cusparseSpMM, (SP_PRODUCT, void *))                                                          \
  X(int, cusparseSDDMM_bufferSize, (SP_PRODUCT, size_t *))                                            \
  X(int, cusparseSDDMM, (SP_PRODUCT, void *))                                                         \
  X(int, cusparseSpGEMM_createDescr, (void **))                                                       \
  X(int, cusparseSpGEMM_destroyDescr, (void *))                                                       \
  X(int, cusparseSpGEMM_workEstimation, (SP_PRODUCT, void *, size_t *, void *))                       \
  X(int, cusparseSpGEMM_compute, (SP_PRODUCT, void *, size_t *, void *))                              \
  X(int, cusparseSpGEMM_copy, (SP_PRODUCT, void *))

#define SP_CUSPARSELT(X)                                                                              \
  X(int, cusparseLtGetProperty, (int, int *))                                                         \
  X(int, cusparseLtInit, (sp_object *))                                                               \
  X(int, cusparseLtDestroy, (sp_object *))                                                            \
  X(int, cusparseLtDenseDescriptorInit, (SP_DESCRIPTOR))                                              \
  X(int, cusparseLtStructuredDescriptorInit, (SP_DESCRIPTOR, int))                                    \
  X(int, cusparseLtMatDescriptorDestroy, (sp_object *))                                               \
  X(int, cusparseLtMatmulDescriptorInit,                                                              \
    (sp_object *, sp_object *, int, int, sp_object *, sp_object *, sp_object *, sp_object *, int))    \
  X(int, cusparseLtMatmulAlgSelectionInit, (sp_object *, sp_object *, sp_object *, int))              \
  X(int, cusparseLtMatmulPlanInit, (sp_object *, sp_object *, sp_object *, sp_object *))              \
  X(int, cusparseLtMatmulPlanDestroy, (sp_object *))                                                  \
  X(int, cusparseLtMatmulGetWorkspace, (sp_object *, sp_object *, size_t *))                          \
  X(int, cusparseLtSpMMACompressedSize, (sp_object *, sp_object *, size_t *, size_t *))               \
  X(int, cusparseLtSpMMAPrune, (sp_object *, sp_object *, void *, void *, int, void *))               \
  X(int, cusparseLtSpMMACompress, (sp_object *, sp_object *, void *, void *, void *, void *))         \
  X(int, cusparseLtMatmul,                                                                            \
    (sp_object *, sp_object *, const void *, void *, void *, const void *, void *, void *, void *, void **, int32_t))

#endif
