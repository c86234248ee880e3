// Stands in for both libraries. It is compiled against NVIDIA's headers, and prints
// each product by the names that they give its arguments.

#include <cusparse.h>
#include <cusparseLt.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>

struct cusparseContext { cudaStream_t stream; };
struct cusparseSpGEMMDescr {};
struct Text { char text[200]; int64_t entries; };
struct cusparseSpMatDescr : Text {};
struct cusparseDnMatDescr : Text {};
struct cusparseDnVecDescr : Text {};

static int live;
static const cusparseStatus_t ok = CUSPARSE_STATUS_SUCCESS;

static __attribute__((format(printf, 1, 2))) cusparseStatus_t say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vdprintf(1, format, arguments);
  return ok;
}

static __attribute__((format(printf, 2, 3))) cusparseStatus_t name(void *object, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsprintf((char *)object, format, arguments);
  live++;
  return ok;
}

template <class T>
static cusparseStatus_t destroy(T *object) { delete object; live--; return ok; }

static double factor(const void *x, cudaDataType type) {
  if (type == CUDA_C_64F) return ((double *)x)[0] + 10 * ((double *)x)[1];
  return type == CUDA_R_32I ? *(int *)x : type == CUDA_R_32F ? *(float *)x : -1;
}

#define FACTORS factor(alpha, computeType), factor(beta, computeType), computeType
#define PRODUCT(A, B, C) cusparseHandle_t handle, cusparseOperation_t opA, cusparseOperation_t opB, const void *alpha, \
  cusparseConst##A##Descr_t a, cusparseConst##B##Descr_t b, const void *beta, cusparse##C##Descr_t c, cudaDataType computeType
#define SAY(what, buffer) say(what " on %p: %s op%d, %s op%d, %s; %g %g type %d, buffer %p\n", (void *)handle->stream, a->text, opA, b->text, opB, c->text, FACTORS, buffer)
#define SPMV cusparseHandle_t handle, cusparseOperation_t opA, const void *alpha, cusparseConstSpMatDescr_t a, \
  cusparseConstDnVecDescr_t b, const void *beta, cusparseDnVecDescr_t c, cudaDataType computeType, cusparseSpMVAlg_t
#define SPGEMM PRODUCT(SpMat, SpMat, SpMat), cusparseSpGEMMAlg_t, cusparseSpGEMMDescr_t
#define SIZES cusparseSpMatDescr_t *out, int64_t rows, int64_t cols, int64_t nnz
#define ARRAYS void *offsets, void *indices, void *values, cusparseIndexType_t offsetType, cusparseIndexType_t indexType, cusparseIndexBase_t base, cudaDataType type
#define COMPRESSED(what) name(*out = new cusparseSpMatDescr(), what "(%ldx%ld %ld %p:%d %p:%d %p:%d +%d)", rows, cols, nnz, offsets, offsetType, indices, indexType, values, type, base)

cusparseStatus_t cusparseCreate(cusparseHandle_t *out) { *out = new cusparseContext(); live++; return ok; }
cusparseStatus_t cusparseDestroy(cusparseHandle_t handle) { destroy(handle); return say("%d left\n", live); }
cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream) { handle->stream = stream; return ok; }
cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t *out, int64_t size, void *values, cudaDataType type) {
  return name(*out = new cusparseDnVecDescr(), "vec(%ld %p:%d)", size, values, type);
}
cusparseStatus_t cusparseCreateDnMat(cusparseDnMatDescr_t *out, int64_t rows, int64_t cols, int64_t ld, void *values, cudaDataType type, cusparseOrder_t order) {
  return name(*out = new cusparseDnMatDescr(), "%s(%ldx%ld/%ld %p:%d)", order == CUSPARSE_ORDER_ROW ? "rows" : "columns", rows, cols, ld, values, type);
}
cusparseStatus_t cusparseCreateCoo(SIZES, void *offsets, void *indices, void *values, cusparseIndexType_t indexType, cusparseIndexBase_t base, cudaDataType type) {
  cusparseIndexType_t offsetType = indexType;
  return COMPRESSED("coo");
}
cusparseStatus_t cusparseCreateCsr(SIZES, ARRAYS) { return COMPRESSED("csr"); }
cusparseStatus_t cusparseCreateCsc(SIZES, ARRAYS) { return offsetType == CUSPARSE_INDEX_16U ? CUSPARSE_STATUS_NOT_SUPPORTED : COMPRESSED("csc"); }
cusparseStatus_t cusparseCreateBsr(SIZES, int64_t height, int64_t width, ARRAYS, cusparseOrder_t order) {
  return height == 2 && width == 1 && order == CUSPARSE_ORDER_ROW ? COMPRESSED("bsr") : CUSPARSE_STATUS_INVALID_VALUE;
}
cusparseStatus_t cusparseDestroyDnVec(cusparseConstDnVecDescr_t d) { return destroy(d); }
cusparseStatus_t cusparseDestroyDnMat(cusparseConstDnMatDescr_t d) { return destroy(d); }
cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t d) { return destroy(d); }
cusparseStatus_t cusparseSpMatGetSize(cusparseConstSpMatDescr_t d, int64_t *, int64_t *, int64_t *nnz) { *nnz = d->entries; return ok; }
cusparseStatus_t cusparseCsrSetPointers(cusparseSpMatDescr_t d, void *offsets, void *indices, void *values) {
  sprintf(d->text, "set(%p %p %p)", offsets, indices, values);
  return ok;
}
cusparseStatus_t cusparseSpMV_bufferSize(SPMV, size_t *bytes) { *bytes = 101; return ok; }
cusparseStatus_t cusparseSpMV(SPMV, void *buffer) { int opB = 0; return SAY("SpMV", buffer); }
cusparseStatus_t cusparseSpMM_bufferSize(PRODUCT(SpMat, DnMat, DnMat), cusparseSpMMAlg_t, size_t *bytes) { *bytes = 102; return ok; }
cusparseStatus_t cusparseSpMM(PRODUCT(SpMat, DnMat, DnMat), cusparseSpMMAlg_t, void *buffer) { return SAY("SpMM", buffer); }
cusparseStatus_t cusparseSDDMM_bufferSize(PRODUCT(DnMat, DnMat, SpMat), cusparseSDDMMAlg_t, size_t *bytes) { *bytes = 103; return ok; }
cusparseStatus_t cusparseSDDMM(PRODUCT(DnMat, DnMat, SpMat), cusparseSDDMMAlg_t, void *buffer) { return SAY("SDDMM", buffer); }
cusparseStatus_t cusparseSpGEMM_createDescr(cusparseSpGEMMDescr_t *out) { *out = new cusparseSpGEMMDescr; live++; return ok; }
cusparseStatus_t cusparseSpGEMM_destroyDescr(cusparseSpGEMMDescr_t d) { return destroy(d); }
cusparseStatus_t cusparseSpGEMM_workEstimation(SPGEMM, size_t *bytes, void *) { *bytes += 104; return ok; }
cusparseStatus_t cusparseSpGEMM_compute(SPGEMM, size_t *bytes, void *buffer) { *bytes += 105; c->entries = 9; return SAY("compute", buffer); }
cusparseStatus_t cusparseSpGEMM_copy(SPGEMM) { return SAY("copy", (void *)1); }

#define LT const cusparseLtHandle_t *
#define PLAN LT, const cusparseLtMatmulPlan_t *plan
#define MATRIX LT, cusparseLtMatDescriptor_t *out, int64_t rows, int64_t cols, int64_t ld, uint32_t, cudaDataType type, cusparseOrder_t order
using Matrix = const cusparseLtMatDescriptor_t *;

cusparseStatus_t cusparseLtGetProperty(libraryPropertyType property, int *value) { *value = property == MINOR_VERSION ? 7 : 0; return ok; }
cusparseStatus_t cusparseLtInit(cusparseLtHandle_t *out) { return name(out, "handle"); }
cusparseStatus_t cusparseLtDestroy(LT) { return say("%d left\n", --live); }
cusparseStatus_t cusparseLtDenseDescriptorInit(MATRIX) { return name(out, "dense(%ldx%ld/%ld:%d order %d)", rows, cols, ld, type, order); }
cusparseStatus_t cusparseLtStructuredDescriptorInit(MATRIX, cusparseLtSparsity_t) { return name(out, "2:4(%ldx%ld/%ld:%d order %d)", rows, cols, ld, type, order); }
cusparseStatus_t cusparseLtMatDescriptorDestroy(Matrix) { live--; return ok; }
cusparseStatus_t cusparseLtMatmulDescriptorInit(LT, cusparseLtMatmulDescriptor_t *, cusparseOperation_t opA, cusparseOperation_t opB, Matrix a, Matrix b, Matrix c, Matrix d, cusparseComputeType type) {
  return say("plan: %s op%d, %s op%d, %s, %s in %s\n", a->data, opA, b->data, opB, c->data, c == d ? "itself" : "another", type == CUSPARSE_COMPUTE_32F ? "f32" : "other");
}
cusparseStatus_t cusparseLtMatmulAlgSelectionInit(LT, cusparseLtMatmulAlgSelection_t *, const cusparseLtMatmulDescriptor_t *, cusparseLtMatmulAlg_t) { return ok; }
cusparseStatus_t cusparseLtMatmulPlanInit(LT, cusparseLtMatmulPlan_t *out, const cusparseLtMatmulDescriptor_t *, const cusparseLtMatmulAlgSelection_t *) { return name(out, "plan"); }
cusparseStatus_t cusparseLtMatmulPlanDestroy(const cusparseLtMatmulPlan_t *) { live--; return ok; }
cusparseStatus_t cusparseLtMatmulGetWorkspace(PLAN, size_t *bytes) { *bytes = 106; return ok; }
cusparseStatus_t cusparseLtSpMMACompressedSize(PLAN, size_t *compressed, size_t *buffer) { *compressed = 107, *buffer = 108; return ok; }
cusparseStatus_t cusparseLtSpMMAPrune(LT, const cusparseLtMatmulDescriptor_t *, const void *in, void *out, cusparseLtPruneAlg_t how, cudaStream_t stream) {
  return say("prune on %p: %p to %p by %s\n", (void *)stream, in, out, how == CUSPARSELT_PRUNE_SPMMA_STRIP ? "strips" : "tiles");
}
cusparseStatus_t cusparseLtSpMMACompress(PLAN, const void *dense, void *compressed, void *buffer, cudaStream_t stream) {
  return say("compress on %p: %p to %p, buffer %p\n", (void *)stream, dense, compressed, buffer);
}
cusparseStatus_t cusparseLtMatmul(PLAN, const void *alpha, const void *a, const void *b, const void *beta, const void *c, void *d, void *workspace, cudaStream_t *streams, int32_t count) {
  return say("%s on %d of %p: %p %p %p %p; %g %g, buffer %p\n", plan->data, count, (void *)*streams, a, b, c, d, *(float *)alpha, *(float *)beta, workspace);
}
