// A program that is compiled for per-thread default streams.

#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include "harness.h"

static unsigned long long id_of(CUstream stream) {
  unsigned long long id;
  OK(cuStreamGetId(stream, &id));
  return id;
}

static void *note_id(void *id) {
  OK(cuCtxSetCurrent(context));
  *(unsigned long long *)id = id_of(NULL);
  return NULL;
}

static void on_new_thread(void *(*body)(void *), void *argument) {
  pthread_t thread;
  CHECK(!pthread_create(&thread, NULL, body, argument) && !pthread_join(thread, NULL));
}

static void identity(void) {
  unsigned long long first, second;
  void *function;
  start();
  CHECK(id_of(NULL) == id_of(CU_STREAM_PER_THREAD) && id_of(NULL) != id_of(CU_STREAM_LEGACY));
  on_new_thread(note_id, &first);
  OK(cuStreamQuery((CUstream)first)); // here a stream's id is its handle
  on_new_thread(note_id, &second);
  CHECK(first != second && first != id_of(NULL));
  FAILS(cuStreamQuery((CUstream)first), INVALID_HANDLE); // it went with its thread

  OK(cuGetProcAddress("cuMemcpyHtoD", &function, CUDA_VERSION, CU_GET_PROC_ADDRESS_DEFAULT, NULL));
  CHECK(function == dlsym(RTLD_DEFAULT, "cuMemcpyHtoD_v2_ptds"));
  OK(cuGetProcAddress("cuMemcpyHtoD", &function, CUDA_VERSION, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL));
  CHECK(function == dlsym(RTLD_DEFAULT, "cuMemcpyHtoD_v2"));
}

static void captured(void) {
  CUgraph graph;
  CUgraphExec exec;
  start();
  CUdeviceptr p = filled(1);
  OK(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(add(p, p, 10, NULL));
  OK(cuStreamEndCapture(NULL, &graph));
  CHECK(last_word(p) == 1);
  OK(cuGraphInstantiate(&exec, graph, 0));
  OK(cuGraphLaunch(exec, NULL));
  CHECK(last_word(p) == 11);
}

static void *increment(void *p) {
  OK(cuCtxSetCurrent(context));
  OK(add((CUdeviceptr)p, (CUdeviceptr)p, 1, NULL));
  return NULL;
}

// On the legacy stream the copy would follow the kernel.
static void race(void) {
  unsigned word;
  start();
  CUdeviceptr p = filled(1);
  on_new_thread(increment, (void *)p);
  cuMemcpyDtoH(&word, p, 4);
  CHECK(cuCtxSynchronize() != CUDA_SUCCESS);
}

static void *compute(void *library) {
  CUkernel kernel;
  CUdeviceptr p;
  OK(cuCtxSetCurrent(context));
  OK(cuLibraryGetKernel(&kernel, library, "add"));
  for (unsigned n = 0; n < 20; n++) {
    OK(cuMemAllocAsync(&p, bytes, NULL));
    OK(cuMemsetD32(p, 100, words));
    OK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, words, 1, 1, 0, NULL, (void *[]){&p, &p, &n}, NULL));
    CHECK(last_word(p) == 100 + n);
    OK(cuMemFreeAsync(p, NULL));
  }
  return NULL;
}

static void many_threads(void) {
  enum { count = 16 };
  pthread_t threads[count];
  CUlibrary library;
  OK(cuInit(0));
  OK(cuLibraryLoadFromFile(&library, kernels, NULL, NULL, 0, NULL, NULL, 0));
  start();
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < count; i++) CHECK(!pthread_create(threads + i, NULL, compute, library));
    for (int i = 0; i < count; i++) CHECK(!pthread_join(threads[i], NULL));
  }
}

CLIENT(CASE(identity) CASE(captured) CASE(race) CASE(many_threads))
