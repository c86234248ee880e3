// The computations of kernels.cu, as one would write them for one core.
#include "baseline.h"

// cgo does not allow this as a flag.
#pragma GCC optimize("no-tree-vectorize")

void saxpy(const void *input, void *output, int n) {
  const float *x = input;
  float *y = output;
  for (int i = 0; i < n; i++) y[i] = 2 * x[i] + y[i];
}

void matmul(const void *input, void *output, int n) {
  enum { tile = 16 };
  const float *a = input, *b = a + n * n;
  float *c = output;
  for (int top = 0; top < n; top += tile)
    for (int left = 0; left < n; left += tile)
      for (int t = 0; t < n; t += tile)
        for (int row = top; row < top + tile; row++)
          for (int column = left; column < left + tile; column++) {
            float sum = t ? c[row * n + column] : 0;
            for (int k = t; k < t + tile; k++) sum += a[row * n + k] * b[k * n + column];
            c[row * n + column] = sum;
          }
}

void reduction(const void *input, void *output, int n) {
  const float *in = input;
  float sum = 0;
  for (int i = 0; i < n; i++) sum += in[i];
  *(float *)output += sum;
}

void stencil(const void *input, void *output, int n) {
  const float *in = input;
  float *out = output;
  for (int y = 1; y < n - 1; y++)
    for (int i = y * n + 1; i < y * n + n - 1; i++)
      out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]) - in[i];
}

void histogram(const void *input, void *output, int n) {
  const unsigned *in = input;
  int *bins = output;
  for (int i = 0; i < n; i++) bins[in[i] % 256]++;
}

void divergent(const void *input, void *output, int n) {
  const unsigned *in = input;
  unsigned *steps = output;
  for (int i = 0; i < n; i++) {
    unsigned count = 0;
    for (unsigned long v = in[i] + 1; v != 1; count++) v = v % 2 ? 3 * v + 1 : v / 2;
    steps[i] = count;
  }
}

void run(baseline f, const void *input, void *output, int n) { f(input, output, n); }
