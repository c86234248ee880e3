// What the C clients share. Each is built against NVIDIA's cuda.h, and runs each
// of its cases in a process of its own: CLIENT CASE KERNELS.ptx

#define _GNU_SOURCE
#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))
#define FAILS(call, code) expect(call, CUDA_ERROR_##code, __LINE__)
#define OK(call) expect(call, CUDA_SUCCESS, __LINE__)

static void expect(CUresult got, CUresult want, int line) {
  if (got == want) return;
  printf("line %d: got result %d, want %d\n", line, got, want);
  exit(1);
}

enum { words = 64, bytes = 4 * words };
static const char *kernels;
static CUcontext context;
static CUmodule module;

static inline void start(void) {
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));
  OK(cuModuleLoad(&module, kernels));
}

static inline CUfunction kernel(const char *name) {
  CUfunction f;
  OK(cuModuleGetFunction(&f, module, name));
  return f;
}

static inline CUresult add(CUdeviceptr dst, CUdeviceptr src, unsigned n, CUstream stream) {
  return cuLaunchKernel(kernel("add"), 1, 1, 1, words, 1, 1, 0, stream, (void *[]){&dst, &src, &n}, NULL);
}

static inline CUdeviceptr filled(unsigned value) {
  CUdeviceptr p;
  OK(cuMemAlloc(&p, bytes));
  OK(cuMemsetD32(p, value, words));
  OK(cuCtxSynchronize());
  return p;
}

static inline unsigned last_word(CUdeviceptr p) {
  unsigned word;
  OK(cuMemcpyDtoH(&word, p + bytes - 4, 4));
  return word;
}

// A client's main is CLIENT(CASE(a) CASE(b) ...).
#define CASE(name) if (!strcmp(argv[1], #name)) return name(), 0;
#define CLIENT(cases)               \
  int main(int argc, char **argv) { \
    CHECK(argc == 3);               \
    kernels = argv[2];              \
    cases return 2;                 \
  }
