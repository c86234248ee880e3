#include "driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

// The programs export no symbols, so these pointers do not hide the driver's functions.
#define DEFINE(name, suffix, version, parameters) nv_result(*name) parameters;
NV_SYMBOLS(DEFINE)
MORE_SYMBOLS(DEFINE)

nv_ctx context;
nv_module module;

const char *result_name(nv_result result) {
  static __thread char number[24];
  const char *name;
  if (cuGetErrorName && cuGetErrorName(result, &name) == NV_SUCCESS) return name;
  snprintf(number, sizeof number, "error %u", result);
  return number;
}

int driver_open(void) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (!library) die("%s", dlerror());
#define RESOLVE(name, suffix, version, parameters) name = dlsym(library, #name #suffix);
  NV_SYMBOLS(RESOLVE)
  MORE_SYMBOLS(RESOLVE)
  int device;
  CHECK(cuInit(0));
  CHECK(cuDeviceGet(&device, 0));
  return device;
}

static void start(void) {
  int device = driver_open();
  CHECK(cuDevicePrimaryCtxRetain(&context, device));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuModuleLoadData(&module, kernels_ptx));
}

void driver_bind(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  CHECK(cuCtxSetCurrent(context));
}

const void *cubin(void) {
  static void *image;
  if (image) return image;
  nv_link link; // owns the image, and so is never destroyed
  size_t bytes;
  CHECK(cuLinkCreate(0, NULL, NULL, &link));
  CHECK(cuLinkAddData(link, JIT_INPUT_PTX, (void *)kernels_ptx, strlen(kernels_ptx) + 1, "kernels.ptx", 0, NULL, NULL));
  CHECK(cuLinkComplete(link, &image, &bytes));
  return image;
}

nv_stream new_stream(void) {
  nv_stream stream;
  CHECK(cuStreamCreate(&stream, NV_STREAM_NON_BLOCKING));
  return stream;
}

nv_function kernel_named(const char *name) {
  nv_function kernel;
  CHECK(cuModuleGetFunction(&kernel, module, name));
  return kernel;
}

struct gate *block_stream(nv_stream stream) {
  static struct gate *gate;
  if (!gate) {
    gate = gate_new();
    CHECK(cuMemHostRegister(gate, GATE_BYTES, NV_MEMHOSTREGISTER_DEVICEMAP));
  }
  gate_shut(gate);
  launch(kernel_named("gate"), stream, (void *[]){&gate});
  return gate;
}
