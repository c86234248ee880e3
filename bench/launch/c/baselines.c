// The baselines: the driver's calls with no runtime around them.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"
#include "worker.h"

static __thread nv_function kernel;
static __thread nv_graph_exec graph;

void job_open(struct job *job) {
  driver_bind();
  kernel = kernel_named(job->kernel);
  job->stream = new_stream();
  nv_address buffer;
  CHECK(cuMemAlloc(&buffer, 256));
  job->buffer = (void *)buffer;
}

void job_drain(struct job *job) { CHECK(cuStreamSynchronize(job->stream)); }

void job_close(struct job *job) {
  if (graph) CHECK(cuGraphExecDestroy(graph));
  CHECK(cuMemFree((nv_address)job->buffer));
  CHECK(cuStreamDestroy(job->stream));
}

static void queued(struct job *job, int count) {
  while (count--) launch(kernel, job->stream, job->arguments);
}

static void alternate(struct job *job, int count) {
  static __thread nv_function other;
  if (!other) other = kernel_named("other4");
  while (count--) launch(count % 2 ? kernel : other, job->stream, job->arguments);
}

static void synchronous(struct job *job, int count) {
  while (count--) {
    queued(job, 1);
    job_drain(job);
  }
}

// IN_CONTEXT is how MLIR's wrappers make the calls that need a context.
#define IN_CONTEXT(statement)          \
  do {                                 \
    nv_ctx popped;                     \
    CHECK(cuCtxPushCurrent(context));  \
    statement;                         \
    CHECK(cuCtxPopCurrent(&popped));   \
  } while (0)

// nine_calls is what MLIR's wrappers ask of the driver for one synchronous launch.
static void nine_calls(struct job *job, nv_module from) {
  nv_function function;
  nv_stream stream;
  CHECK(cuModuleGetFunction(&function, from, job->kernel));
  IN_CONTEXT(stream = new_stream());
  IN_CONTEXT(launch(function, stream, job->arguments));
  CHECK(cuStreamSynchronize(stream));
  CHECK(cuStreamDestroy(stream));
}

static void wrappers22(struct job *job, int count) {
  while (count--) nine_calls(job, module);
}

// wrappers19 loads machine code, as MLIR's default format would; PTX costs more.
static void wrappers19(struct job *job, int count) {
  while (count--) {
    nv_module loaded;
    IN_CONTEXT(CHECK(cuModuleLoadData(&loaded, cubin())));
    nine_calls(job, loaded);
    CHECK(cuModuleUnload(loaded));
  }
}

static void hundred_launches(struct job *job, int count) { queued(job, count * GRAPH_KERNELS); }

// replay captures its graph while it warms up.
static void replay(struct job *job, int count) {
  if (!graph) {
    nv_graph captured;
    CHECK(cuStreamBeginCapture(job->stream, NV_STREAM_CAPTURE_MODE_RELAXED));
    hundred_launches(job, 1);
    CHECK(cuStreamEndCapture(job->stream, &captured));
    CHECK(cuGraphInstantiateWithFlags(&graph, captured, 0));
    CHECK(cuGraphDestroy(captured));
  }
  while (count--) CHECK(cuGraphLaunch(graph, job->stream));
}

// allocate does not wait before it frees: like MLIR's wrappers, it trusts cuMemFree.
static void allocate(struct job *job, int count) {
  nv_address memory;
  void *arguments[] = {&memory, &memory, &job->integer, &job->real};
  while (count--) {
    CHECK(cuMemAlloc(&memory, ALLOCATION_BYTES));
    launch(kernel, job->stream, arguments);
    CHECK(cuMemFree(memory));
  }
  job_drain(job);
}

static double host_function(struct job *job) {
  struct gate *gate = block_stream(job->stream);
  CHECK(cuLaunchHostFunc(job->stream, wake, NULL));
  return wake_latency(job, gate);
}

// These two are the least that polling could take: the thread that opens the gate spins.

static double event_query(struct job *job) {
  static nv_event event;
  if (!event) CHECK(cuEventCreate(&event, NV_EVENT_DISABLE_TIMING));
  struct gate *gate = block_stream(job->stream);
  CHECK(cuEventRecord(event, job->stream));
  let_run(job, gate);
  int64_t opened_at = nanoseconds();
  gate->open = 1;
  nv_result status;
  while ((status = cuEventQuery(event)) == ERROR_NOT_READY) continue;
  CHECK(status);
  return nanoseconds() - opened_at;
}

static double write_value(struct job *job) {
  if (!cuStreamWriteValue32) die("the driver has no cuStreamWriteValue32_v2");
  struct gate *gate = block_stream(job->stream);
  CHECK(cuStreamWriteValue32(job->stream, (nv_address)&gate->passed, 1, 0));
  let_run(job, gate);
  int64_t opened_at = nanoseconds();
  gate->open = 1;
  while (!gate->passed) continue;
  return nanoseconds() - opened_at;
}

static void *wait_for_event(void *event) {
  driver_bind();
  CHECK(cuEventSynchronize(event));
  wake(NULL);
  return NULL;
}

static double blocked_threads(struct job *job) {
  nv_event events[WAITED_EVENTS];
  for (int i = 0; i < WAITED_EVENTS; i++)
    CHECK(cuEventCreate(&events[i], EVENT_BLOCKING_SYNC | NV_EVENT_DISABLE_TIMING));
  struct gate *gate = block_stream(job->stream);
  for (int i = 0; i < WAITED_EVENTS; i++) CHECK(cuEventRecord(events[i], job->stream));

  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  pthread_t *threads = calloc(job->size, sizeof *threads);
  for (int i = 0; i < job->size; i++)
    if (!threads || pthread_create(&threads[i], &small, wait_for_event, events[i % WAITED_EVENTS]))
      die("the system allows only %d of %d threads", i, job->size);
  double count = waiting_threads(job, gate);

  for (int i = 0; i < job->size; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < WAITED_EVENTS; i++) CHECK(cuEventDestroy(events[i]));
  pthread_attr_destroy(&small);
  free(threads);
  return count;
}

const struct scenario scenarios[] = {
    {"queued", queued},
    {"alternate", alternate},
    {"sync", synchronous},
    {"wrappers22", wrappers22},
    {"wrappers19", wrappers19},
    {"hundred", hundred_launches},
    {"graph", replay},
    {"alloc", allocate},
    {"wake", .sample = host_function},
    {"event-query", .sample = event_query},
    {"write-value", .sample = write_value},
    {"waiters", .sample = blocked_threads},
    {0},
};

// describe names the first device and keeps the driver open until its input ends.
// It makes no context, so it takes nothing from a GPU in exclusive mode.
static void describe(void) {
  int device = driver_open(), version, major, minor;
  char name[256];
  CHECK(cuDriverGetVersion(&version));
  CHECK(cuDeviceGetName(name, sizeof name, device));
  CHECK(cuDeviceGetAttribute(&major, NV_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  CHECK(cuDeviceGetAttribute(&minor, NV_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  printf("%d %d %s\n", version, major * 10 + minor, name);
  fflush(stdout);
  while (getchar() != EOF) continue;
}

int main(int count, char **arguments) {
  if (count == 2 && strcmp(arguments[1], "describe") == 0)
    describe();
  else
    serve();
}
