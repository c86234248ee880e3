// The trampolines. Each makes the library calls of one step, in one crossing, and
// stops at the first that fails. The caller has made the context current.
#ifndef CUASYNC_SPARSE_CALLS_H
#define CUASYNC_SPARSE_CALLS_H

#include <stdbool.h>

#include "libraries.h"

#pragma GCC visibility push(hidden)

// The call that failed, with its cusparseStatus_t. Success is all zero.
typedef struct {
  int status;
  const char *call;
} sp_result;

// These are package sparse's Format, Kind, Matrix and Operation.
enum { SP_DENSE, SP_VECTOR, SP_COO, SP_COO_PAIRS, SP_CSR, SP_CSC, SP_BSR };
enum { SP_KIND_SPMV, SP_KIND_SPMM, SP_KIND_SDDMM, SP_KIND_STRUCTURED, SP_KIND_PRUNE };

typedef struct {
  int format, value_type, major_type, minor_type;
  int64_t rows, columns, entries, block_rows, block_columns;
  uintptr_t major, minor, values;
} sp_matrix;

typedef struct {
  int kind, mode_a, mode_b, compute;
  sp_matrix operands[3];
  uintptr_t workspace, compressed, compression_space, stream;
  uint64_t one[2]; // in the compute type
} sp_operation;

// Opens cuSPARSE or cuSPARSELt, or writes the loader's reason.
bool sp_load(bool lt, const char *library, char *reason, size_t capacity);

sp_result sp_create(void **handle);
void sp_destroy(void *handle);
// Queues an SpMV, SpMM or SDDMM. If bytes is not null, it only asks for the workspace's size.
sp_result sp_run(void *handle, const sp_operation *o, size_t *bytes);

// What the steps of an SpGEMM share. It starts as zeros.
typedef struct {
  void *descriptor, *operands[3];
  int64_t entries; // of the product, once it is computed
} sp_product;
enum { SP_ESTIMATE, SP_COMPUTE, SP_COPY };
sp_result sp_product_step(void *handle, sp_product *p, int step, const sp_operation *o, size_t *bytes);
void sp_product_destroy(sp_product *p);

// A plan of cuSPARSELt's, which depends on shapes and types but not on addresses.
typedef struct {
  sp_object operands[3], matmul, selection, plan;
  int made; // how many of the operands and the plan, in that order, need destroying
  size_t bytes[3];
} sp_plan;

int sp_lt_version(void); // as 100 * major + minor
sp_result sp_lt_create(sp_object **handle);
void sp_lt_destroy(sp_object *handle);
sp_result sp_plan_create(sp_object *handle, const sp_operation *o, sp_plan **plan);
void sp_plan_destroy(sp_plan *plan);
sp_result sp_plan_run(sp_object *handle, sp_plan *plan, const sp_operation *o);

#pragma GCC visibility pop

#endif
