// The driver's rules, and its everyday calls.

#include "harness.h"

static void initialization(void) {
  int n;
  const char *name;
  FAILS(cuDeviceGetCount(&n), NOT_INITIALIZED);
  OK(cuDriverGetVersion(&n));
  CHECK(n == CUDA_VERSION);
  OK(cuGetErrorName(CUDA_ERROR_ILLEGAL_ADDRESS, &name));
  CHECK(!strcmp(name, "CUDA_ERROR_ILLEGAL_ADDRESS"));
  FAILS(cuGetErrorString(12345, &name), INVALID_VALUE);
  FAILS(cuInit(1), INVALID_VALUE);
  OK(cuInit(0));
  OK(cuDeviceGetCount(&n));
  FAILS(cuDeviceGet(&n, n), INVALID_DEVICE);
  FAILS(cuDeviceGetCount(NULL), INVALID_VALUE);
  OK(cuDeviceGetAttribute(&n, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0));
  CHECK(n == 227 * 1024);
  FAILS(cuDeviceGetAttribute(&n, CU_DEVICE_ATTRIBUTE_MAX, 0), INVALID_VALUE);
  FAILS(cuTexObjectDestroy(0), NOT_SUPPORTED);
}

// Calls each function that $FUNCTIONS names. Only C knows of the fork, so a call
// that reaches Go hangs or gives another answer.
static void refused_in_child(void) {
  const char *text;
  for (char *name = strtok(getenv("FUNCTIONS"), " "); name; name = strtok(NULL, " ")) {
    CUresult (*call)(long, long) = dlsym(RTLD_DEFAULT, name);
    if (call(0, 0) != CUDA_ERROR_NOT_INITIALIZED) printf("%s was not refused\n", name);
  }
  OK(cuGetErrorName(cuInit(0), &text));
  CHECK(!strcmp(text, "CUDA_ERROR_NOT_INITIALIZED"));
  OK(cuGetErrorString(cuInit(0), &text));
  CHECK(!strcmp(text, "not initialized"));
}

// The first fork usually comes while Go is still starting.
static void forks(void) {
  for (int round = 0, status; round < 2; round++) {
    if (round) start();
    if (fork() == 0) refused_in_child(), exit(0);
    CHECK(wait(&status) > 0 && status == 0);
  }
  CHECK(last_word(filled(7)) == 7);
}

static void *without_context(void *stream) {
  CUdeviceptr p;
  FAILS(cuMemAlloc(&p, 4), INVALID_CONTEXT);
  FAILS(add(0, 0, 0, stream), INVALID_CONTEXT);
  FAILS(cuStreamSynchronize(NULL), INVALID_CONTEXT);
  OK(cuStreamSynchronize(stream));
  return NULL;
}

static void contexts(void) {
  CUcontext other, got;
  CUstream stream;
  pthread_t thread;
  start();
  OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  CHECK(!pthread_create(&thread, NULL, without_context, stream) && !pthread_join(thread, NULL));

  OK(cuCtxCreate(&other, 0, 0));
  FAILS(add(0, 0, 0, NULL), INVALID_HANDLE);
  OK(cuCtxPushCurrent(other));
  OK(cuCtxDestroy(other));
  FAILS(cuCtxSynchronize(), CONTEXT_IS_DESTROYED);
  OK(cuCtxPopCurrent(&got));
  CHECK(got == other);
  FAILS(cuCtxPushCurrent(other), INVALID_CONTEXT);
  OK(cuCtxPopCurrent(&got));
  CHECK(got == context);
  FAILS(cuCtxPopCurrent(&got), INVALID_CONTEXT);

  OK(cuDevicePrimaryCtxRelease(0));
  FAILS(cuDevicePrimaryCtxRelease(0), INVALID_CONTEXT);
  OK(cuDevicePrimaryCtxRetain(&got, 0));
  CHECK(got == context);
  FAILS(cuStreamQuery(stream), INVALID_HANDLE);
  OK(cuCtxGetCurrent(&got));
  CHECK(got == NULL);
}

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static void queries(void) {
  CUcontext other, got;
  CUgreenCtx green;
  CUstream stream;
  CUdevice device;
  unsigned long long ids[2];
  char bus[16];
  start();
  OK(cuDeviceGetPCIBusId(bus, sizeof bus, 1));
  OK(cuDeviceGetByPCIBusId(&device, bus));
  CHECK(device == 1);
  FAILS(cuDeviceGetByPCIBusId(&device, "0000:7f:00.0"), INVALID_DEVICE);
  OK(cuCtxCreate(&other, 0, 1));
  OK(cuCtxGetId(NULL, ids));
  OK(cuCtxGetId(context, ids + 1));
  CHECK(ids[0] != ids[1]);
  OK(cuStreamCreate(&stream, 0));
  OK(cuStreamGetDevice(stream, &device));
  OK(cuStreamGetCtx_v2(stream, &got, &green));
  CHECK(device == 1 && got == other && !green);

  OK(cuCtxAttach(&got, 0));
  OK(cuCtxDetach(got));
  OK(cuStreamQuery(stream));
  OK(cuCtxDetach(other));
  FAILS(cuStreamQuery(stream), INVALID_HANDLE);
  OK(cuCtxGetCurrent(&got));
  CHECK(got == context);

  CUstreamCaptureStatus status;
  CUgraph graph;
  cuuint64_t captures[2];
  OK(cuStreamCreate(&stream, 0));
  for (int i = 0; i < 2; i++) {
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    OK(cuStreamGetCaptureInfo(stream, &status, captures + i, NULL, NULL, NULL));
    OK(cuStreamEndCapture(stream, &graph));
  }
  CHECK(status == CU_STREAM_CAPTURE_STATUS_ACTIVE && captures[0] != captures[1]);
}

static void launches(void) {
  size_t offset, size;
  start();
  CUdeviceptr p = filled(1);
  OK(cuFuncGetParamInfo(kernel("add"), 2, &offset, &size));
  CHECK(offset == 16 && size == 4);
  FAILS(cuFuncGetParamInfo(kernel("add"), 3, &offset, &size), INVALID_VALUE);

  struct { CUdeviceptr dst, src; unsigned n; } packed = {p, p, 20};
  size = sizeof packed;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  OK(cuLaunchKernel(kernel("add"), 1, 1, 1, words, 1, 1, 0, CU_STREAM_PER_THREAD, NULL, extra));
  FAILS(cuLaunchKernel(kernel("add"), 1, 1, 1, words, 1, 1, 0, NULL, extra, extra), INVALID_VALUE);
  CHECK(last_word(p) == 21);

  CUlaunchAttribute attributes[] = {
      {.id = CU_LAUNCH_ATTRIBUTE_PRIORITY},
      {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {2, 1, 1}},
  };
  CUlaunchConfig config = {4, 1, 1, 32, 1, 1, .attrs = attributes, .numAttrs = 2};
  OK(cuLaunchKernelEx(&config, kernel("empty"), NULL, NULL));
  config.gridDimX = 3;
  FAILS(cuLaunchKernelEx(&config, kernel("empty"), NULL, NULL), INVALID_CLUSTER_SIZE);

  int blocks;
  OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel("empty"), 256, 0));
  CHECK(blocks == 8);
  OK(cuCtxSynchronize());
}

static void bad_ptx(void) {
  char log[256];
  CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)sizeof log};
  start();
  FAILS(cuModuleLoadDataEx(&module, ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { frobnicate; }", 2, keys, values), INVALID_PTX);
  CHECK(strstr(log, "frobnicate") && (size_t)values[1] == strlen(log));
  FAILS(cuModuleLoad(&module, "missing.ptx"), FILE_NOT_FOUND);
}

static void count_call(void *calls) {
  FAILS(cuCtxSynchronize(), NOT_PERMITTED);
  ++*(atomic_int *)calls;
}

static void keep_status(CUstream stream, CUresult status, void *kept) { *(CUresult *)kept = status; }

static void sticky(void) {
  atomic_int calls = 0;
  CUresult status = CUDA_SUCCESS;
  CUdeviceptr p;
  volatile unsigned *gate;
  start();
  OK(cuMemAllocHost((void **)&gate, 4));
  *gate = 0;
  OK(cuLaunchHostFunc(NULL, count_call, &calls));
  OK(cuLaunchKernel(kernel("await"), 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&gate}, NULL));
  OK(add(8, 8, 0, NULL));
  OK(cuLaunchHostFunc(NULL, count_call, &calls));
  OK(cuStreamAddCallback(NULL, keep_status, &status, 0));
  FAILS(cuStreamQuery(NULL), NOT_READY);
  *gate = 1;
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
  CHECK(calls == 1 && status == CUDA_ERROR_ILLEGAL_ADDRESS);
  FAILS(cuMemAlloc(&p, 4), ILLEGAL_ADDRESS);
  OK(cuDevicePrimaryCtxReset(0));
  OK(cuMemAlloc(&p, 4));
}

static void output(void) {
  start();
  printf("before\n");
  OK(cuLaunchKernel(kernel("print"), 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&(int){42}}, NULL));
  OK(cuCtxSynchronize());
  printf("after\n");
}

static void memory(void) {
  CUdeviceptr p, base;
  CUmemorytype type;
  size_t pitch, size;
  start();
  OK(cuMemAllocPitch(&p, &pitch, 3, 2, 4));
  OK(cuMemGetAddressRange(&base, &size, p + 1));
  CHECK(base == p && size == 2 * pitch);
  OK(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, p));
  CHECK(type == CU_MEMORYTYPE_DEVICE);

  CUarray array;
  char text[] = "abcdefgh", back[] = "....";
  OK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){4, 2, CU_AD_FORMAT_UNSIGNED_INT8, 1}));
  OK(cuMemcpy2D(&(CUDA_MEMCPY2D){
      .srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = text, .srcPitch = 4,
      .dstMemoryType = CU_MEMORYTYPE_ARRAY, .dstArray = array, .WidthInBytes = 4, .Height = 2}));
  OK(cuMemcpy2D(&(CUDA_MEMCPY2D){
      .srcMemoryType = CU_MEMORYTYPE_ARRAY, .srcArray = array, .srcXInBytes = 1,
      .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstDevice = p, .dstPitch = pitch, .WidthInBytes = 2, .Height = 2}));
  OK(cuMemcpy3D(&(CUDA_MEMCPY3D){
      .srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = p, .srcPitch = pitch, .srcHeight = 1,
      .dstMemoryType = CU_MEMORYTYPE_HOST, .dstHost = back, .dstPitch = 2, .dstHeight = 1,
      .WidthInBytes = 2, .Height = 1, .Depth = 2}));
  CHECK(!strcmp(back, "bcfg"));
  OK(cuArrayDestroy(array));

  FAILS(cuMemcpyHtoD((CUdeviceptr)back, text, 4), INVALID_VALUE);
  FAILS(cuMemcpyDtoH((void *)16, p, 4), INVALID_VALUE);
  OK(cuMemFree(p));
  FAILS(cuMemFree(p), INVALID_VALUE);
}

static CUgraph capture(CUstream stream, CUdeviceptr p, unsigned n, int kernels) {
  CUgraph graph;
  CUstreamCaptureStatus status;
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(cuStreamIsCapturing(stream, &status));
  CHECK(status == CU_STREAM_CAPTURE_STATUS_ACTIVE);
  while (kernels--) OK(add(p, p, n, stream));
  OK(cuStreamEndCapture(stream, &graph));
  return graph;
}

static void graphs(void) {
  CUstream stream;
  CUgraphExec exec;
  CUgraphExecUpdateResultInfo info;
  start();
  CUdeviceptr p = filled(0);
  OK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
  OK(cuGraphInstantiate(&exec, capture(stream, p, 1, 2), 0));
  OK(cuGraphLaunch(exec, stream));
  OK(cuGraphExecUpdate(exec, capture(stream, p, 10, 2), &info));
  FAILS(cuGraphExecUpdate(exec, capture(stream, p, 100, 3), &info), GRAPH_EXEC_UPDATE_FAILURE);
  CHECK(info.result == CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
  OK(cuGraphLaunch(exec, stream));
  OK(cuGraphExecDestroy(exec));
  CHECK(last_word(p) == 22);
}

static void *address_of(const char *name, int version) {
  void *function;
  CUdriverProcAddressQueryResult status;
  OK(cuGetProcAddress(name, &function, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &status));
  CHECK((status == CU_GET_PROC_ADDRESS_SUCCESS) == (function != NULL));
  return function;
}

static void addresses(void) {
  void *function;
  CHECK(address_of("cuMemAlloc", 12000) == (void *)cuMemAlloc_v2);
  CHECK(address_of("cuCtxCreate", 11030) == (void *)cuCtxCreate_v2);
  CHECK(address_of("cuCtxCreate", 11040) == (void *)cuCtxCreate_v3);
  CHECK(address_of("cuCtxCreate", 12050) == (void *)cuCtxCreate_v4);
  CHECK(address_of("cuGraphInstantiate", 12000) == (void *)cuGraphInstantiateWithFlags);
  CHECK(address_of("cuNothing", 12000) == NULL && address_of("printf", 12000) == NULL);
  CHECK(address_of("cuserid", 12000) == NULL);
  FAILS(cuGetProcAddress("cuInit", &function, 13000, 0, NULL), INVALID_VALUE);

  // $VERSIONS has the arguments that must find each function of cuda.h.
  char name[64], symbol[64];
  const char *list = getenv("VERSIONS");
  for (int version, flags, n; sscanf(list, "%63s %d %d %63s%n", name, &version, &flags, symbol, &n) == 4; list += n) {
    OK(cuGetProcAddress(name, &function, version, flags, NULL));
    if (!function || function != dlsym(RTLD_DEFAULT, symbol)) printf("%s at version %d is not %s\n", name, version, symbol);
  }
  OK(((PFN_cuInit_v2000)address_of("cuInit", 2000))(0));
}

CLIENT(CASE(initialization) CASE(contexts) CASE(queries) CASE(launches) CASE(bad_ptx) CASE(sticky) CASE(output)
       CASE(memory) CASE(graphs) CASE(addresses) CASE(forks))
