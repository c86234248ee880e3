//go:build cgo && linux

#include "calls.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DECLARE(result, name, parameters) result(*name) parameters;
static struct {
  SP_CUSPARSE(DECLARE)
  SP_CUSPARSELT(DECLARE)
} lib;

bool sp_load(bool lt, const char *library, char *reason, size_t capacity) {
  void *opened = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  bool whole = opened;
#define RESOLVE(result, name, parameters) whole = whole && (lib.name = dlsym(opened, #name));
  if (lt) {
    SP_CUSPARSELT(RESOLVE)
  } else {
    SP_CUSPARSE(RESOLVE)
  }
  if (!whole) snprintf(reason, capacity, "%s", dlerror());
  return whole;
}

// CALL makes a call unless the local r holds a failure, and puts its own there.
#define CALL(name, ...)                                 \
  do {                                                  \
    int status = r.status ? 0 : lib.name(__VA_ARGS__);  \
    if (status) r = (sp_result){status, #name};         \
  } while (0)

// cuSPARSE.

sp_result sp_create(void **handle) {
  sp_result r = {0};
  CALL(cusparseCreate, handle);
  return r;
}

void sp_destroy(void *handle) { lib.cusparseDestroy(handle); }

// Makes the descriptors that are still null.
static sp_result describe(const sp_operation *o, void *descriptors[3]) {
  sp_result r = {0};
  for (int i = 0; i < 3; i++) {
    const sp_matrix *m = &o->operands[i];
    void **out = &descriptors[i], *major = (void *)m->major, *minor = (void *)m->minor, *values = (void *)m->values;
    if (*out) continue;
#define SIZES out, m->rows, m->columns, m->entries
#define COMPRESSED major, minor, values, m->major_type, m->minor_type, SP_CUSPARSE_INDEX_BASE_ZERO, m->value_type
    switch (m->format) {
      case SP_VECTOR: CALL(cusparseCreateDnVec, out, m->rows, values, m->value_type); break;
      case SP_DENSE:
        CALL(cusparseCreateDnMat, out, m->rows, m->columns, m->columns, values, m->value_type, SP_CUSPARSE_ORDER_ROW);
        break;
      case SP_COO:
        CALL(cusparseCreateCoo, SIZES, major, minor, values, m->minor_type, SP_CUSPARSE_INDEX_BASE_ZERO, m->value_type);
        break;
      case SP_CSR: CALL(cusparseCreateCsr, SIZES, COMPRESSED); break;
      case SP_CSC: CALL(cusparseCreateCsc, SIZES, COMPRESSED); break;
      case SP_BSR: CALL(cusparseCreateBsr, SIZES, m->block_rows, m->block_columns, COMPRESSED, SP_CUSPARSE_ORDER_ROW); break;
    }
  }
  return r;
}

// A double complex factor must be aligned to 16 bytes, which Go's memory need not be.
#define ONE _Alignas(16) const uint64_t one[2] = {o->one[0], o->one[1]}
#define PRODUCT(d, beta, algorithm) handle, o->mode_a, o->mode_b, one, d[0], d[1], beta, d[2], o->compute, algorithm

sp_result sp_run(void *handle, const sp_operation *o, size_t *bytes) {
  ONE;
  void *d[3] = {0};
  sp_result r = describe(o, d);
  CALL(cusparseSetStream, handle, (void *)o->stream);
#define RUN(name, ...)                                        \
  if (bytes) CALL(name##_bufferSize, __VA_ARGS__, bytes);     \
  else CALL(name, __VA_ARGS__, (void *)o->workspace);         \
  break
  switch (o->kind) {
    case SP_KIND_SPMV:
      RUN(cusparseSpMV, handle, o->mode_a, one, d[0], d[1], one, d[2], o->compute, SP_CUSPARSE_SPMV_ALG_DEFAULT);
    case SP_KIND_SPMM: RUN(cusparseSpMM, PRODUCT(d, one, SP_CUSPARSE_SPMM_ALG_DEFAULT));
    case SP_KIND_SDDMM: RUN(cusparseSDDMM, PRODUCT(d, one, SP_CUSPARSE_SDDMM_ALG_DEFAULT));
  }
  for (int i = 0; i < 3; i++) {
    int format = o->operands[i].format;
    if (!d[i]) continue;
    (format == SP_VECTOR ? lib.cusparseDestroyDnVec : format == SP_DENSE ? lib.cusparseDestroyDnMat : lib.cusparseDestroySpMat)(d[i]);
  }
  return r;
}

sp_result sp_product_step(void *handle, sp_product *p, int step, const sp_operation *o, size_t *bytes) {
  static _Alignas(16) const uint64_t zero[2];
  ONE;
  const sp_matrix *c = &o->operands[2];
  int64_t rows, columns;
  sp_result r = describe(o, p->operands);
  if (!p->descriptor) CALL(cusparseSpGEMM_createDescr, &p->descriptor);
  CALL(cusparseSetStream, handle, (void *)o->stream);
  if (c->major) CALL(cusparseCsrSetPointers, p->operands[2], (void *)c->major, (void *)c->minor, (void *)c->values);
#define SPGEMM PRODUCT(p->operands, zero, SP_CUSPARSE_SPGEMM_DEFAULT), p->descriptor
  switch (step) {
    case SP_ESTIMATE: CALL(cusparseSpGEMM_workEstimation, SPGEMM, bytes, (void *)o->workspace); break;
    case SP_COMPUTE: CALL(cusparseSpGEMM_compute, SPGEMM, bytes, (void *)o->workspace); break;
    case SP_COPY: CALL(cusparseSpGEMM_copy, SPGEMM); break;
  }
  CALL(cusparseSpMatGetSize, p->operands[2], &rows, &columns, &p->entries);
  return r;
}

void sp_product_destroy(sp_product *p) {
  if (p->descriptor) lib.cusparseSpGEMM_destroyDescr(p->descriptor);
  for (int i = 0; i < 3; i++)
    if (p->operands[i]) lib.cusparseDestroySpMat(p->operands[i]);
  *p = (sp_product){0};
}

// cuSPARSELt.

int sp_lt_version(void) {
  int major = 0, minor = 0;
  lib.cusparseLtGetProperty(SP_MAJOR_VERSION, &major);
  lib.cusparseLtGetProperty(SP_MINOR_VERSION, &minor);
  return 100 * major + minor;
}

static const sp_result no_memory = {SP_CUSPARSE_STATUS_ALLOC_FAILED, "aligned_alloc"};

sp_result sp_lt_create(sp_object **handle) {
  sp_object *made = aligned_alloc(_Alignof(sp_object), sizeof *made);
  sp_result r = made ? (sp_result){0} : no_memory;
  CALL(cusparseLtInit, made);
  if (r.status) free(made);
  else *handle = made;
  return r;
}

void sp_lt_destroy(sp_object *handle) {
  lib.cusparseLtDestroy(handle);
  free(handle);
}

sp_result sp_plan_create(sp_object *handle, const sp_operation *o, sp_plan **plan) {
  enum { alignment = 16 }; // what MLIR's own wrappers promise of the operands
  sp_plan *p = aligned_alloc(_Alignof(sp_plan), sizeof *p);
  if (!p) return no_memory;
  memset(p, 0, sizeof *p);
  sp_result r = {0};
  for (int i = 0; i < 3; i++) {
    const sp_matrix *m = &o->operands[i];
#define MATRIX handle, &p->operands[i], m->rows, m->columns, m->columns, alignment, m->value_type, SP_CUSPARSE_ORDER_ROW
    if (i == 0) CALL(cusparseLtStructuredDescriptorInit, MATRIX, SP_CUSPARSELT_SPARSITY_50_PERCENT);
    else CALL(cusparseLtDenseDescriptorInit, MATRIX);
    p->made += !r.status;
  }
  sp_object *d = p->operands;
  CALL(cusparseLtMatmulDescriptorInit, handle, &p->matmul, o->mode_a, o->mode_b, &d[0], &d[1], &d[2], &d[2], o->compute);
  CALL(cusparseLtMatmulAlgSelectionInit, handle, &p->selection, &p->matmul, SP_CUSPARSELT_MATMUL_ALG_DEFAULT);
  CALL(cusparseLtMatmulPlanInit, handle, &p->plan, &p->matmul, &p->selection);
  p->made += !r.status;
  CALL(cusparseLtMatmulGetWorkspace, handle, &p->plan, &p->bytes[0]);
  CALL(cusparseLtSpMMACompressedSize, handle, &p->plan, &p->bytes[1], &p->bytes[2]);
  if (r.status) sp_plan_destroy(p);
  else *plan = p;
  return r;
}

void sp_plan_destroy(sp_plan *p) {
  if (p->made > 3) lib.cusparseLtMatmulPlanDestroy(&p->plan);
  for (int i = 0; i < 3 && i < p->made; i++) lib.cusparseLtMatDescriptorDestroy(&p->operands[i]);
  free(p);
}

sp_result sp_plan_run(sp_object *handle, sp_plan *p, const sp_operation *o) {
  static const float one = 1; // also for integers
  void *a = (void *)o->operands[0].values, *b = (void *)o->operands[1].values, *c = (void *)o->operands[2].values;
  void *stream = (void *)o->stream, *compressed = (void *)o->compressed;
  sp_result r = {0};
  if (o->kind == SP_KIND_PRUNE) {
    CALL(cusparseLtSpMMAPrune, handle, &p->matmul, a, a, SP_CUSPARSELT_PRUNE_SPMMA_STRIP, stream);
  } else {
    CALL(cusparseLtSpMMACompress, handle, &p->plan, a, compressed, (void *)o->compression_space, stream);
    CALL(cusparseLtMatmul, handle, &p->plan, &one, compressed, b, &one, c, c, (void *)o->workspace, &stream, 1);
  }
  return r;
}
