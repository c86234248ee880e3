// Libraries, links, and what a program may ask of a function.

#include "harness.h"

#include <cuda_occupancy.h>

#define PTX ".version 8.0\n.target sm_80\n.address_size 64\n"

static const char counter[] = PTX
    ".visible .global .u32 calls;\n"
    ".visible .global .attribute(.managed) .u32 everywhere;\n"
    ".visible .const .u32 table[5];\n"
    ".visible .entry count() { red.global.add.u32 [calls], 1; }\n"
    ".visible .entry tiled() { .shared .u8 tile[5000]; st.shared.u8 [tile], 0; }\n";

static unsigned word_at(CUdeviceptr p) { return last_word(p + 4 - bytes); }

static CUresult run(void *function, unsigned shared) {
  return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, shared, NULL, NULL, NULL);
}

static unsigned calls_in(CUlibrary library) {
  CUdeviceptr p;
  OK(cuLibraryGetGlobal(&p, NULL, library, "calls"));
  return word_at(p);
}

static void managed_variables(void) {
  static const char source[] = PTX
      ".visible .global .attribute(.managed) .u32 total = 40;\n"
      ".visible .entry count() { red.global.add.u32 [total], 1; }\n";
  CUlibrary library;
  CUkernel count;
  CUdeviceptr p[2];
  OK(cuInit(0));
  OK(cuLibraryLoadData(&library, source, NULL, NULL, 0, NULL, NULL, 0));
  OK(cuLibraryGetKernel(&count, library, "count"));
  for (int device = 0; device < 2; device++) {
    CUcontext owner;
    unsigned managed = 0;
    OK(cuCtxCreate(&context, 0, device));
    OK(run(count, 0));
    OK(cuCtxSynchronize());
    OK(cuLibraryGetManaged(&p[device], NULL, library, "total"));
    OK(cuPointerGetAttribute(&managed, CU_POINTER_ATTRIBUTE_IS_MANAGED, p[device]));
    OK(cuPointerGetAttribute(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, p[device]));
    CHECK(managed);
    OK(cuCtxDestroy(context));
  }
  CHECK(p[0] == p[1] && *(unsigned *)p[0] == 42);
  OK(cuLibraryUnload(library));
}

static void libraries(void) {
  CUlibrary library, owner;
  CUkernel count, all[2];
  CUfunction function;
  CUcontext other;
  CUmodule home;
  CUdeviceptr p;
  const char *name;
  unsigned n;
  int value;
  OK(cuInit(0)); // none of this needs a context
  OK(cuLibraryLoadData(&library, counter, NULL, NULL, 0, NULL, NULL, 0));
  OK(cuLibraryGetKernel(&count, library, "count"));
  FAILS(cuLibraryGetKernel(all, library, "calls"), NOT_FOUND);
  OK(cuLibraryGetKernelCount(&n, library));
  OK(cuLibraryEnumerateKernels(all, n, library));
  OK(cuKernelGetName(&name, all[1]));
  OK(cuKernelGetLibrary(&owner, count));
  CHECK(n == 2 && all[0] == count && !strcmp(name, "tiled") && owner == library);
  OK(cuKernelGetAttribute(&value, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, all[1], 0));
  CHECK(value == 5000);
  OK(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 100000, count, 0));
  FAILS(cuKernelSetAttribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 20, count, 0), INVALID_VALUE);

  start();
  OK(run(count, 100000));
  OK(cuKernelGetFunction(&function, count));
  OK(run(function, 0));
  OK(cuFuncGetModule(&home, function));
  OK(cuLibraryGetModule(&module, library));
  CHECK(home == module && calls_in(library) == 2);
  OK(cuLibraryGetManaged(&p, NULL, library, "everywhere"));
  FAILS(cuLibraryGetManaged(&p, NULL, library, "calls"), NOT_FOUND);

  OK(cuCtxCreate(&other, 0, 1)); // it has variables of its own, and device 1 has not opted in
  FAILS(run(count, 100000), INVALID_VALUE);
  OK(run(count, 0));
  CHECK(calls_in(library) == 1);
  OK(cuCtxDestroy(other));

  OK(cuDevicePrimaryCtxReset(0));
  OK(run(count, 100000));
  CHECK(calls_in(library) == 1);
  OK(cuKernelGetFunction(&function, count));
  OK(cuLibraryUnload(library));
  FAILS(run(count, 0), INVALID_HANDLE);
  FAILS(run(function, 0), INVALID_HANDLE);
  FAILS(cuLibraryUnload(library), INVALID_HANDLE);
  FAILS(cuLibraryLoadData(&library, PTX ".entry k() { frobnicate; }", NULL, NULL, 0, NULL, NULL, 0), INVALID_PTX);
  OK(cuLibraryLoadFromFile(&library, kernels, NULL, NULL, 0, NULL, NULL, 0));
  OK(cuLibraryGetKernel(&count, library, "add"));
}

static CUresult add_input(CUlinkState link, const char *text) {
  return cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)text, strlen(text) + 1, "input", 0, NULL, NULL);
}

static void links(void) {
  static const char caller[] = PTX ".extern .func bump();\n.visible .entry twice() { call bump; call bump; }";
  static const char callee[] = PTX ".extern .global .u32 calls;\n.visible .func bump() { red.global.add.u32 [calls], 21; }";
  char log[256];
  CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)sizeof log}, *image;
  CUlinkState link;
  CUdeviceptr p;
  size_t size;
  start();
  OK(cuLinkCreate(2, keys, values, &link));
  OK(add_input(link, caller));
  FAILS(cuLinkComplete(link, &image, &size), INVALID_PTX);
  CHECK(strstr(log, "bump is not defined"));
  OK(add_input(link, callee));
  OK(add_input(link, counter));
  OK(cuLinkComplete(link, &image, &size));
  image = memcpy(malloc(size), image, size);
  OK(add_input(link, callee));
  FAILS(cuLinkComplete(link, &(void *){0}, &size), INVALID_PTX);
  CHECK(strstr(log, "two inputs define \"bump\""));
  OK(cuLinkDestroy(link));

  OK(cuModuleLoadData(&module, image));
  OK(run(kernel("twice"), 0));
  OK(cuModuleGetGlobal(&p, NULL, module, "calls"));
  CHECK(word_at(p) == 42);
}

static int attribute(CUfunction f, CUfunction_attribute which) {
  int value;
  OK(cuFuncGetAttribute(&value, which, f));
  return value;
}

static void functions(void) {
  CUfunction all[2];
  const char *name;
  unsigned n;
  start();
  OK(cuModuleLoadData(&module, counter));
  OK(cuModuleGetFunctionCount(&n, module));
  OK(cuModuleEnumerateFunctions(all, 2, module));
  OK(cuFuncGetName(&name, all[1]));
  CHECK(n == 2 && all[0] == kernel("count") && !strcmp(name, "tiled"));
  CHECK(attribute(all[0], CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES) == 20);
  CHECK(attribute(all[0], CU_FUNC_ATTRIBUTE_PTX_VERSION) == 80 && attribute(all[0], CU_FUNC_ATTRIBUTE_BINARY_VERSION) == 90);

  CUlaunchConfig config = {8, 1, 1, 1024, 1, 1};
  int answer;
  FAILS(cuOccupancyMaxActiveClusters(&answer, all[0], &config), INVALID_CLUSTER_SIZE);
  OK(cuFuncSetAttribute(all[0], CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
  OK(cuOccupancyMaxPotentialClusterSize(&answer, all[0], &config));
  CHECK(answer == 16);
  for (int side = 0; side < 3; side++) OK(cuFuncSetAttribute(all[0], CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH + side, side ? 1 : 4));
  OK(cuOccupancyMaxActiveClusters(&answer, all[0], &config));
  CHECK(answer == 132 * 2 / 4);
  FAILS(run(all[0], 0), INVALID_CLUSTER_SIZE);
  OK(cuLaunchKernelEx(&config, all[0], NULL, NULL));
}

static int device_has(CUdevice_attribute which) {
  int value;
  OK(cuDeviceGetAttribute(&value, which, 0));
  return value;
}

static size_t per_thread;
static size_t shared_for(int threads) { return per_thread * threads; }

// The expected values are those of NVIDIA's calculator.
static void occupancy(void) {
  start();
  OK(cuModuleLoadData(&module, counter));
  CUfunction f = kernel("tiled");
  OK(cuFuncSetAttribute(f, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 200000));
#define HAS(name) device_has(CU_DEVICE_ATTRIBUTE_##name)
  cudaOccDeviceProp device = {
      9, 0, HAS(MAX_THREADS_PER_BLOCK), HAS(MAX_THREADS_PER_MULTIPROCESSOR), HAS(MAX_REGISTERS_PER_BLOCK),
      HAS(MAX_REGISTERS_PER_MULTIPROCESSOR), HAS(WARP_SIZE), HAS(MAX_SHARED_MEMORY_PER_BLOCK),
      HAS(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR), HAS(MULTIPROCESSOR_COUNT), HAS(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      HAS(RESERVED_SHARED_MEMORY_PER_BLOCK)};
  cudaOccFuncAttributes function = {
      .maxThreadsPerBlock = 1024, .numRegs = attribute(f, CU_FUNC_ATTRIBUTE_NUM_REGS), .sharedSizeBytes = 5000,
      .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN, .maxDynamicSharedSizeBytes = 200000};
  cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_MAX_SHARED};
  cudaOccResult want;
  int blocks, threads, want_blocks, want_threads;
  for (int size = 1; size <= 1024; size += 31)
    for (size_t shared = 0; shared < 220000; shared += 1 + shared / 7) {
      CHECK(!cudaOccMaxActiveBlocksPerMultiprocessor(&want, &device, &function, &state, size, shared));
      OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, f, size, shared));
      CHECK(blocks == want.activeBlocksPerMultiprocessor);
    }
  for (per_thread = 0; per_thread < 2000; per_thread += 37) {
    CHECK(!cudaOccMaxPotentialOccupancyBlockSize(&want_blocks, &want_threads, &device, &function, &state, shared_for, 0));
    OK(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, f, shared_for, 0, 0));
    CHECK(blocks == want_blocks && threads == want_threads);
  }
  OK(cuOccupancyMaxPotentialBlockSizeWithFlags(&blocks, &threads, f, NULL, 0, 100, 0));
  CHECK(threads == 64 && blocks == 32 * 132);

  size_t spare;
  OK(cuOccupancyAvailableDynamicSMemPerBlock(&spare, f, 3, 128));
  CHECK(spare == 228 * 1024 / 3 - 1024 - 5000);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static void staged(void) {
  union { float f; unsigned bits; } n = {.f = 2};
  start();
  CUfunction f = kernel("add");
  CUdeviceptr p = filled(1), pointers[] = {p, p};
  FAILS(cuLaunch(f), INVALID_VALUE);
  OK(cuFuncSetBlockShape(f, words, 1, 1));
  OK(cuParamSetv(f, 0, pointers, sizeof pointers));
  OK(cuParamSeti(f, 16, 5));
  OK(cuParamSetSize(f, 20));
  FAILS(cuParamSeti(f, 4095, 5), INVALID_VALUE);
  FAILS(cuParamSeti(f, -4, 5), INVALID_VALUE);
  OK(cuLaunch(f));
  OK(cuParamSetf(f, 16, n.f));
  OK(cuLaunchGrid(f, 1, 1));
  CHECK(last_word(p) == 6 + n.bits);
}

CLIENT(CASE(libraries) CASE(managed_variables) CASE(links) CASE(functions) CASE(occupancy) CASE(staged))
