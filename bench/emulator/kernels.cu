// The kernels as a textbook has them, with one thread for each element.
#include <__clang_cuda_builtin_vars.h>

#define KERNEL extern "C" __attribute__((global)) void
#define SHARED __attribute__((shared))
#define INDEX(axis) (blockIdx.axis * blockDim.axis + threadIdx.axis)

KERNEL saxpy(const float *x, float *y, int n) {
  int i = INDEX(x);
  if (i < n) y[i] = 2 * x[i] + y[i];
}

// The matrices are n by n. The second factor follows the first.
KERNEL matmul(const float *a, float *c, int n) {
  const int tile = 16;
  SHARED float as[tile][tile], bs[tile][tile];
  const float *b = a + n * n;
  int x = threadIdx.x, y = threadIdx.y, row = INDEX(y), column = INDEX(x);
  float sum = 0;
  for (int t = 0; t < n; t += tile) {
    as[y][x] = a[row * n + t + x];
    bs[y][x] = b[(t + y) * n + column];
    __syncthreads();
    for (int k = 0; k < tile; k++) sum += as[y][k] * bs[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

KERNEL reduction(const float *in, float *total, int n) {
  SHARED float partial[256];
  int t = threadIdx.x, i = INDEX(x);
  partial[t] = i < n ? in[i] : 0;
  __syncthreads();
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    if (t < half) partial[t] += partial[t + half];
    __syncthreads();
  }
  if (t == 0) __nvvm_atom_add_gen_f(total, partial[0]);
}

KERNEL stencil(const float *in, float *out, int n) {
  int x = INDEX(x), y = INDEX(y), i = y * n + x;
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1)
    out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]) - in[i];
}

KERNEL histogram(const unsigned *in, int *bins, int n) {
  int i = INDEX(x);
  if (i < n) __nvvm_atom_add_gen_i(&bins[in[i] % 256], 1);
}

// Counts the steps of the Collatz sequence, which differ widely between lanes.
KERNEL divergent(const unsigned *in, unsigned *steps, int n) {
  int i = INDEX(x);
  if (i >= n) return;
  unsigned count = 0;
  for (unsigned long v = in[i] + 1; v != 1; count++) v = v % 2 ? 3 * v + 1 : v / 2;
  steps[i] = count;
}

KERNEL empty() {}
