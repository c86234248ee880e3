// A host program that uses the driver too. These scenarios need the cuda back end.

#include <dlfcn.h>
#include <pthread.h>

#include "client.h"

// Calls the driver that the runtime has loaded, and returns its code.
#define DRIVER(name, ...) ((int (*)())dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), #name))(__VA_ARGS__)

enum { NOT_READY = 600, GLOBAL_MODE = 0, NON_BLOCKING = 1 };

static void *new_stream(int flags) {
  void *context, *stream;
  CHECK(DRIVER(cuDevicePrimaryCtxRetain, &context, 0) == 0 && DRIVER(cuCtxSetCurrent, context) == 0);
  CHECK(DRIVER(cuStreamCreate, &stream, flags) == 0);
  return stream;
}

// Our work and the host's are ordered in each kind of stream, and with our own streams by events.
SCENARIO(host_streams) {
  void *streams[] = {new_stream(NON_BLOCKING), NULL, (void *)1, (void *)2};
  for (int i = 0; i < 4; i++) {
    uint32_t *word = new_word(), *flag = new_word();
    void *stream = streams[i];
    launch(stream, "gate", flag, 0);
    CHECK(DRIVER(cuStreamQuery, stream) == NOT_READY);
    CHECK(DRIVER(cuMemsetD32Async, word, 1, (size_t)1, stream) == 0);
    CuasyncStream *ours = mgpuStreamCreate();
    CuasyncEvent *event = mgpuEventCreate();
    mgpuEventRecord(event, stream);
    mgpuStreamWaitEvent(ours, event);
    launch(ours, "append", word, 2);
    mgpuEventRecord(event, ours);
    mgpuStreamWaitEvent(stream, event);
    launch(stream, "append", word, 3);
    __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
    CHECK(DRIVER(cuStreamSynchronize, stream) == 0);
    CHECK(*word == 123);
  }
}

// The host destroys each stream with our work in it, and a free still waits for that.
SCENARIO(short_lived_host_streams) {
  uint32_t *count = new_word();
  for (long i = 0; i < n; i++) {
    void *stream = new_stream(NON_BLOCKING);
    launch(stream, "add", count, 1);
    CHECK(DRIVER(cuStreamDestroy_v2, stream) == 0);
  }
  mgpuMemFree(mgpuMemAlloc(4, NULL, false), NULL);
  CHECK(*count == n);
}

static void *work_and_wait(void *count) {
  CuasyncStream *stream = mgpuStreamCreate();
  void *block = mgpuMemAlloc(12345, stream, false);
  launch(stream, "add", count, 1);
  AsyncToken *token = cuasyncStreamToken(stream);
  mlirAsyncRuntimeAwaitToken(token);
  CHECK(!mlirAsyncRuntimeIsTokenError(token));
  mlirAsyncRuntimeDropRef(token, 1);
  launch_and_wait("add", count, 1);
  mgpuMemFree(block, stream);
  return NULL;
}

// The host captures in global mode while another thread of ours allocates, queries and waits.
SCENARIO(host_capture) {
  uint32_t *count = new_word();
  void *stream = new_stream(NON_BLOCKING), *other = new_stream(NON_BLOCKING), *graph, *exec;
  CHECK(DRIVER(cuStreamBeginCapture_v2, stream, GLOBAL_MODE) == 0);
  launch(stream, "add", count, 10);
  pthread_t thread;
  pthread_create(&thread, NULL, work_and_wait, count);
  pthread_join(thread, NULL);
  CHECK(*count == 2);
  CHECK(DRIVER(cuStreamEndCapture, stream, &graph) == 0);
  CHECK(DRIVER(cuGraphInstantiateWithFlags, &exec, graph, 0ull) == 0 && DRIVER(cuGraphLaunch, exec, other) == 0);
  mgpuStreamSynchronize(other);
  CHECK(*count == 12);
}
