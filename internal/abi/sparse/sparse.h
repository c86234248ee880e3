// What C and Go share of the sparse wrappers.

#ifndef CUASYNC_SPARSE_H
#define CUASYNC_SPARSE_H

#include <stdbool.h>
#include <stdint.h>

// The values of package sparse's Format and Kind, and of the device's Step.
enum { SPARSE_DENSE, SPARSE_VECTOR, SPARSE_COO, SPARSE_COO_PAIRS, SPARSE_CSR, SPARSE_CSC, SPARSE_BSR, SPARSE_STRUCTURED };
enum { SPARSE_SPMV, SPARSE_SPMM, SPARSE_SDDMM, SPARSE_STRUCTURED_SPMM, SPARSE_PRUNE, SPARSE_SPGEMM };
enum { SPARSE_ESTIMATE, SPARSE_COMPUTE, SPARSE_COPY };

struct sparse_matrix {
  int32_t format, value_type, major_type, minor_type;
  int64_t rows, columns, entries, block_rows, block_columns;
  uintptr_t major, minor, values;
};

// A call that multiplies. The operands are handles.
struct sparse_call {
  int32_t kind, mode_a, mode_b, compute;
  uint64_t a, b, c, stream;
  uintptr_t workspace, compressed, compression_space;
};

// What a descriptor of cuSPARSELt's is here. The program provides at least 11,032 bytes.
struct sparse_lt_descriptor {
  uint64_t handle;
  // In a 2:4 matrix, what mgpuCuSparseLtSpMMBufferSize was told. The product is not told again.
  bool planned;
  int32_t mode_a, mode_b, compute;
};

#endif
