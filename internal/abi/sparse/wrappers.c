// The entry points. Each only gathers its arguments for Go.

#include "../gpu/gpu.h"
#include "../process/process.h"
#include "_cgo_export.h"
#include "sparse.h"

void mgpuStreamSynchronize(gpu_handle stream);

static void open_library(bool structured) {
  CUASYNC_ENTER();
  goOpenSparse(structured, gpu_stream(0));
}

static void close_library(void) {
  CUASYNC_ENTER();
  goCloseSparse();
}

void mgpuCreateSparseEnv(void) { open_library(false); }
void mgpuCreateSparseLtEnv(void) { open_library(true); }
void mgpuDestroySparseEnv(void) { close_library(); }
void mgpuDestroySparseLtEnv(void) { close_library(); }

// Descriptors live on the host, so these calls have no use for their stream.

static uint64_t create(struct sparse_matrix m) {
  CUASYNC_ENTER();
  return goCreateMatrix(&m);
}
#define CREATE(...) create((struct sparse_matrix){__VA_ARGS__})

static void destroy(uint64_t handle) {
  CUASYNC_ENTER();
  goDestroySparse(handle);
}

uint64_t mgpuCreateDnVec(intptr_t size, uintptr_t values, int32_t type, gpu_handle stream) {
  return CREATE(SPARSE_VECTOR, type, .rows = size, .columns = 1, .values = values);
}

uint64_t mgpuCreateDnMat(intptr_t rows, intptr_t columns, uintptr_t values, int32_t type, gpu_handle stream) {
  return CREATE(SPARSE_DENSE, type, .rows = rows, .columns = columns, .values = values);
}

uint64_t mgpuCreateCoo(intptr_t rows, intptr_t columns, intptr_t entries, uintptr_t row_indices, uintptr_t column_indices,
                       uintptr_t values, int32_t index_type, int32_t type, gpu_handle stream) {
  return CREATE(SPARSE_COO, type, index_type, index_type, rows, columns, entries, 0, 0, row_indices, column_indices, values);
}

uint64_t mgpuCreateCooAoS(intptr_t rows, intptr_t columns, intptr_t entries, uintptr_t indices, uintptr_t values,
                          int32_t index_type, int32_t type, gpu_handle stream) {
  return CREATE(SPARSE_COO_PAIRS, type, index_type, index_type, rows, columns, entries, 0, 0, indices, 0, values);
}

uint64_t mgpuCreateCsr(intptr_t rows, intptr_t columns, intptr_t entries, uintptr_t positions, uintptr_t indices,
                       uintptr_t values, int32_t position_type, int32_t index_type, int32_t type, gpu_handle stream) {
  return CREATE(SPARSE_CSR, type, position_type, index_type, rows, columns, entries, 0, 0, positions, indices, values);
}

uint64_t mgpuCreateCsc(intptr_t rows, intptr_t columns, intptr_t entries, uintptr_t positions, uintptr_t indices,
                       uintptr_t values, int32_t position_type, int32_t index_type, int32_t type, gpu_handle stream) {
  return CREATE(SPARSE_CSC, type, position_type, index_type, rows, columns, entries, 0, 0, positions, indices, values);
}

uint64_t mgpuCreateBsr(intptr_t rows, intptr_t columns, intptr_t entries, intptr_t block_rows, intptr_t block_columns,
                       uintptr_t positions, uintptr_t indices, uintptr_t values, int32_t position_type,
                       int32_t index_type, int32_t type, gpu_handle stream) {
  return CREATE(SPARSE_BSR, type, position_type, index_type, rows, columns, entries, block_rows, block_columns, positions,
                indices, values);
}

void mgpuDestroyDnVec(uint64_t vector, gpu_handle stream) { destroy(vector); }
void mgpuDestroyDnMat(uint64_t matrix, gpu_handle stream) { destroy(matrix); }
void mgpuDestroySpMat(uint64_t matrix, gpu_handle stream) { destroy(matrix); }

void mgpuSpMatGetSize(uint64_t matrix, int64_t *rows, int64_t *columns, int64_t *entries, gpu_handle stream) {
  CUASYNC_ENTER();
  struct goMatrixSize_return size = goMatrixSize(matrix);
  if (rows) *rows = size.r0;
  if (columns) *columns = size.r1;
  if (entries) *entries = size.r2;
}

void mgpuSetCsrPointers(uint64_t matrix, uintptr_t positions, uintptr_t indices, uintptr_t values, gpu_handle stream) {
  CUASYNC_ENTER();
  goSetPointers(matrix, positions, indices, values);
}

// Products with a dense operand.

#define CALL(kind, mode_a, mode_b, ...) \
  &(struct sparse_call) { kind, mode_a, mode_b, compute, a, b, c, gpu_stream(stream), __VA_ARGS__ }

static intptr_t buffer_size(struct sparse_call *call) {
  CUASYNC_ENTER();
  return goBufferSizes(call).r0;
}

static void run(struct sparse_call *call) {
  CUASYNC_ENTER();
  WAIT_WHILE(goRunSparse(call));
}

intptr_t mgpuSpMVBufferSize(int32_t mode, uint64_t a, uint64_t b, uint64_t c, int32_t compute, gpu_handle stream) {
  return buffer_size(CALL(SPARSE_SPMV, mode, 0));
}

void mgpuSpMV(int32_t mode, uint64_t a, uint64_t b, uint64_t c, int32_t compute, uintptr_t buffer, gpu_handle stream) {
  run(CALL(SPARSE_SPMV, mode, 0, buffer));
}

#define OPERANDS int32_t mode_a, int32_t mode_b, uint64_t a, uint64_t b, uint64_t c, int32_t compute

intptr_t mgpuSpMMBufferSize(OPERANDS, gpu_handle stream) { return buffer_size(CALL(SPARSE_SPMM, mode_a, mode_b)); }
void mgpuSpMM(OPERANDS, uintptr_t buffer, gpu_handle stream) { run(CALL(SPARSE_SPMM, mode_a, mode_b, buffer)); }
intptr_t mgpuSDDMMBufferSize(OPERANDS, gpu_handle stream) { return buffer_size(CALL(SPARSE_SDDMM, mode_a, mode_b)); }
void mgpuSDDMM(OPERANDS, uintptr_t buffer, gpu_handle stream) { run(CALL(SPARSE_SDDMM, mode_a, mode_b, buffer)); }

// Products of two sparse matrices.

uint64_t mgpuSpGEMMCreateDescr(gpu_handle stream) {
  CUASYNC_ENTER();
  return goCreateProduct();
}

void mgpuSpGEMMDestroyDescr(uint64_t product, gpu_handle stream) { destroy(product); }

// A step's result depends on the stream's earlier work. A task is parked for that here,
// so that in Go it waits only for the step itself.
static intptr_t product_step(uint64_t product, int step, struct sparse_call *call, intptr_t bytes) {
  CUASYNC_ENTER();
  if (!goMayWaitForProduct(call->stream)) return 0;
  mgpuStreamSynchronize(call->stream);
  return goProductStep(product, step, call, bytes);
}

intptr_t mgpuSpGEMMWorkEstimation(uint64_t product, OPERANDS, intptr_t bytes, uintptr_t buffer, gpu_handle stream) {
  return product_step(product, SPARSE_ESTIMATE, CALL(SPARSE_SPGEMM, mode_a, mode_b, buffer), bytes);
}

intptr_t mgpuSpGEMMCompute(uint64_t product, OPERANDS, intptr_t bytes, uintptr_t buffer, gpu_handle stream) {
  return product_step(product, SPARSE_COMPUTE, CALL(SPARSE_SPGEMM, mode_a, mode_b, buffer), bytes);
}

void mgpuSpGEMMCopy(uint64_t product, OPERANDS, gpu_handle stream) {
  product_step(product, SPARSE_COPY, CALL(SPARSE_SPGEMM, mode_a, mode_b), 0);
}

// Products with a 2:4 matrix.

typedef struct sparse_lt_descriptor *lt;

static bool given(const void *pointer) {
  if (!pointer) misuse("2:4 SpMM: a descriptor, or the place for the sizes, is null");
  return pointer;
}

static void create_lt(lt out, int format, intptr_t rows, intptr_t columns, uintptr_t values, int32_t type) {
  if (given(out)) *out = (struct sparse_lt_descriptor){CREATE(format, type, .rows = rows, .columns = columns, .values = values)};
}

void mgpuCreateCuSparseLtDnMat(lt out, intptr_t rows, intptr_t columns, uintptr_t values, int32_t type, gpu_handle stream) {
  create_lt(out, SPARSE_DENSE, rows, columns, values, type);
}

void mgpuCusparseLtCreate2To4SpMat(lt out, intptr_t rows, intptr_t columns, uintptr_t values, int32_t type, gpu_handle stream) {
  create_lt(out, SPARSE_STRUCTURED, rows, columns, values, type);
}

void mgpuDestroyCuSparseLtDnMat(lt matrix, gpu_handle stream) { destroy(matrix ? matrix->handle : 0); }
void mgpuDestroyCuSparseLtSpMat(lt matrix, gpu_handle stream) { destroy(matrix ? matrix->handle : 0); }

static struct sparse_call lt_call(int kind, lt a, lt b, lt c, gpu_handle stream) {
  return (struct sparse_call){kind, a->mode_a, a->mode_b, a->compute, a->handle, b->handle, c->handle, gpu_stream(stream)};
}

// Pruning leaves a 2:4 matrix, so the check that flag 2 adds to it could never fail.
void mgpuCuSparseLtSpMMBufferSize(size_t bytes[3], int32_t mode_a, int32_t mode_b, lt a, lt b, lt c, int32_t compute,
                                  int32_t prune, gpu_handle stream) {
  CUASYNC_ENTER();
  if (!given(bytes)) return;
  bytes[0] = bytes[1] = bytes[2] = 0;
  if (!given(a) || !given(b) || !given(c)) return;
  *a = (struct sparse_lt_descriptor){a->handle, true, mode_a, mode_b, compute};
  struct sparse_call call = lt_call(SPARSE_STRUCTURED_SPMM, a, b, c, stream);
  struct goBufferSizes_return sizes = goBufferSizes(&call);
  bytes[0] = sizes.r0, bytes[1] = sizes.r1, bytes[2] = sizes.r2;
  call.kind = SPARSE_PRUNE;
  if (prune && sizes.r3) run(&call);
}

void mgpuCuSparseLtSpMM(lt a, lt b, lt c, uintptr_t workspace, uintptr_t compressed, uintptr_t compression_space,
                        gpu_handle stream) {
  if (!given(a) || !given(b) || !given(c)) return;
  if (!a->planned) return misuse("2:4 SpMM: gpu.spmm_buffer_size must come first, as it gives the modes and the compute type");
  struct sparse_call call = lt_call(SPARSE_STRUCTURED_SPMM, a, b, c, stream);
  call.workspace = workspace, call.compressed = compressed, call.compression_space = compression_space;
  run(&call);
}
