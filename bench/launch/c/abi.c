// A client of the C ABI, which makes the calls that lowered code makes.

#include "mgpu.h"
#include "worker.h"

static void *module;

static void launch(const char *kernel, void *stream, void **arguments, size_t count) {
  mgpuLaunchKernel(mgpuModuleGetFunction(module, kernel), 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL, count);
}

static void queued(struct job *job, int count) {
  while (count--) launch(job->kernel, job->stream, job->arguments, job->size);
}

static void alternate(struct job *job, int count) {
  while (count--) launch(count % 2 ? "k4" : "other4", job->stream, job->arguments, 4);
}

static void synchronous(struct job *job, int count) {
  while (count--) {
    void *stream = mgpuStreamCreate();
    launch(job->kernel, stream, job->arguments, job->size);
    mgpuStreamSynchronize(stream);
    mgpuStreamDestroy(stream);
  }
}

static void allocate(struct job *job, int count) {
  while (count--) {
    void *memory = mgpuMemAlloc(ALLOCATION_BYTES, job->stream, false);
    launch("k4", job->stream, (void *[]){&memory, &memory, &job->integer, &job->real}, 4);
    mgpuMemFree(memory, job->stream);
  }
  job_drain(job);
}

static struct gate *block_stream(void *stream) {
  static struct gate *gate;
  if (!gate) {
    gate = gate_new();
    mgpuMemHostRegister(gate, GATE_BYTES);
  }
  gate_shut(gate);
  launch("gate", stream, (void *[]){&gate}, 1);
  return gate;
}

static double continuation(struct job *job) {
  struct gate *gate = block_stream(job->stream);
  void *token = cuasyncStreamToken(job->stream);
  mlirAsyncRuntimeAwaitTokenAndExecute(token, job, wake);
  double latency = wake_latency(job, gate);
  mlirAsyncRuntimeDropRef(token, 1);
  return latency;
}

static double coroutines(struct job *job) {
  struct gate *gate = block_stream(job->stream);
  void *tokens[WAITED_EVENTS];
  for (int i = 0; i < WAITED_EVENTS; i++) tokens[i] = cuasyncStreamToken(job->stream);
  for (int i = 0; i < job->size; i++) mlirAsyncRuntimeAwaitTokenAndExecute(tokens[i % WAITED_EVENTS], job, wake);
  double count = waiting_threads(job, gate);
  for (int i = 0; i < WAITED_EVENTS; i++) mlirAsyncRuntimeDropRef(tokens[i], 1);
  return count;
}

const struct scenario scenarios[] = {
    {"queued", queued},
    {"alternate", alternate},
    {"sync", synchronous},
    {"alloc", allocate},
    {"wake", .sample = continuation},
    {"waiters", .sample = coroutines},
    {0},
};

int main(void) {
  module = mgpuModuleLoadJIT(kernels_ptx, 2);
  serve();
}
