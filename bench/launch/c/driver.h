// The driver as a plain C program sees it: opened at run time, with nothing of
// cuasync's but the declarations.
#ifndef BENCH_DRIVER_H
#define BENCH_DRIVER_H

#include "../../../internal/driver/nvidia/libcuda.h"
#include "common.h"

typedef struct CUlinkState_st *nv_link;

// The calls that cuasync itself does not make, in the form of NV_SYMBOLS.
#define MORE_SYMBOLS(X)                                                                        \
  X(cuGetErrorName, , 6000, (nv_enum, const char **))                                          \
  X(cuLaunchHostFunc, , 10000, (nv_stream, void (*)(void *), void *))                          \
  X(cuStreamWriteValue32, _v2, 11070, (nv_stream, nv_address, uint32_t, unsigned))             \
  X(cuModuleLoadData, , 2000, (nv_module *, const void *))                                     \
  X(cuLinkCreate, _v2, 6050, (unsigned, nv_enum *, void **, nv_link *))                        \
  X(cuLinkAddData, _v2, 6050,                                                                  \
    (nv_link, nv_enum, void *, size_t, const char *, unsigned, nv_enum *, void **))            \
  X(cuLinkComplete, , 5050, (nv_link, void **, size_t *))

enum { EVENT_BLOCKING_SYNC = 1, JIT_INPUT_PTX = 1, ERROR_NOT_READY = 600 };

#define DECLARE(name, suffix, version, parameters) extern nv_result(*name) parameters;
NV_SYMBOLS(DECLARE)
MORE_SYMBOLS(DECLARE)

// CHECK ends the process if a driver call fails.
#define CHECK(call)                                                                     \
  do {                                                                                  \
    nv_result result = (call);                                                          \
    if (__builtin_expect(result, 0)) die("%s failed: %s", #call, result_name(result));  \
  } while (0)

const char *result_name(nv_result);

// driver_open initializes the driver and returns its first device.
int driver_open(void);

// driver_bind makes that device's primary context current on this thread. The
// first call sets the two variables.
void driver_bind(void);
extern nv_ctx context;
extern nv_module module; // of kernels.ptx

// cubin is kernels.ptx compiled for the device, so that loading it compiles nothing.
const void *cubin(void);

nv_stream new_stream(void);
nv_function kernel_named(const char *name);

// launch queues one thread of a kernel.
static inline void launch(nv_function kernel, nv_stream stream, void **arguments) {
  CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
}

// block_stream queues the gate kernel and returns its gate, the same each time.
struct gate *block_stream(nv_stream);

#endif
