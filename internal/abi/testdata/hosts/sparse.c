#include "../gpu/client.h"

enum { F32 = 0, INDEX32 = 2 };

static void *upload(const void *host, size_t bytes, CuasyncStream *s) {
  void *device = mgpuMemAlloc(bytes, s, false);
  mgpuMemcpy(device, host, bytes, s);
  return device;
}
#define UPLOAD(type, ...) upload((type[]){__VA_ARGS__}, sizeof(type[]){__VA_ARGS__}, s)

// y += [[1, 2], [0, 3]] * [10, 100], with one thing about it changed.
SCENARIO(spmv) {
  CuasyncStream *s = mgpuStreamCreate(), *other = mgpuStreamCreate();
  float pageable[] = {10, 100}, result[2];
  void *x = n == 1 ? UPLOAD(float, 10) : n == 2 ? pageable : UPLOAD(float, 10, 100);
  void *y = n == 3 ? mgpuMemAlloc(8, s, false) : UPLOAD(float, 1, 1);
  CuasyncMatrix *a = mgpuCreateCsr(2, 2, 3, UPLOAD(int, 0, 2, 3), UPLOAD(int, 0, 1, n == 4 ? 2 : 1), UPLOAD(float, 1, 2, 3), INDEX32, INDEX32, F32, s);
  CuasyncMatrix *in = mgpuCreateDnVec(n == 5 ? 3 : 2, x, F32, s), *out = mgpuCreateDnVec(2, y, F32, s);
  void *buffer = mgpuMemAlloc(mgpuSpMVBufferSize(0, a, in, out, F32, s), s, false);
  AsyncToken *token = mlirAsyncRuntimeCreateToken();
  switch (n) {
    case 0: cuasyncStreamWaitToken(s, token), mgpuMemset32(y, 0, 1, s); break;
    case 6: mgpuMemFree(buffer, s), mgpuStreamSynchronize(s); break;
    case 7: mgpuMemset32(x, 0, 2, other); break;
    case 8: mgpuDestroyDnVec(in, s); break;
    case 9: cuasyncBeginCapture(s); break;
  }
  mgpuSpMV(0, a, in, out, F32, buffer, s);
  mgpuDestroySpMat(a, s), mgpuDestroyDnVec(in, s), mgpuDestroyDnVec(out, s);
  if (n == 9) {
    CuasyncGraph *graph = cuasyncEndCapture(s);
    cuasyncLaunchGraph(graph, s), cuasyncLaunchGraph(graph, s);
  }
  mlirAsyncRuntimeEmplaceToken(token);
  mgpuMemcpy(result, y, sizeof result, s);
  mgpuStreamSynchronize(s), mgpuStreamSynchronize(other);
  printf("%g %g\n", result[0], result[1]);
}

// The square of [[1, 2], [0, 3]], with a step left out or a buffer too small.
SCENARIO(spgemm) {
  CuasyncStream *s = mgpuStreamCreate();
  void *values = UPLOAD(float, 1, 2, 3), *positions = mgpuMemAlloc(12, s, false);
  CuasyncMatrix *a = mgpuCreateCooAoS(2, 2, 3, UPLOAD(int, 0, 0, 0, 1, 1, 1), values, INDEX32, F32, s);
  CuasyncMatrix *c = mgpuCreateCsr(2, 2, 0, NULL, NULL, NULL, INDEX32, INDEX32, F32, s);
  CuasyncSpGEMM *steps = mgpuSpGEMMCreateDescr(s);
  intptr_t bytes = mgpuSpGEMMWorkEstimation(steps, 0, 0, a, a, c, F32, 0, NULL, s);
  if (n != 1) mgpuSpGEMMWorkEstimation(steps, 0, 0, a, a, c, F32, bytes, mgpuMemAlloc(bytes, s, false), s);
  bytes = mgpuSpGEMMCompute(steps, 0, 0, a, a, c, F32, 0, NULL, s) - (n == 2);
  mgpuSpGEMMCompute(steps, 0, 0, a, a, c, F32, bytes, mgpuMemAlloc(bytes, s, false), s);
  mgpuMemFree(values, s); // The result no longer depends on it.
  int64_t rows, columns, entries;
  mgpuSpMatGetSize(c, &rows, &columns, &entries, s);
  float *product = mgpuMemAlloc(4 * entries, s, true);
  if (n != 3) mgpuSetCsrPointers(c, positions, mgpuMemAlloc(4 * entries, s, false), product, s);
  mgpuSpGEMMCopy(steps, 0, 0, a, a, c, F32, s);
  mgpuStreamSynchronize(s);
  printf("%ld: %g %g %g\n", entries, product[0], product[1], product[2]);
}
