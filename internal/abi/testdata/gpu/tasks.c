// Tasks that wait for the device, each of which must give up its thread.

#include <fenv.h>
#include <string.h>

#include "client.h"

static long thread_count(void) {
  FILE *status = fopen("/proc/self/status", "r");
  char line[256];
  long threads = 0;
  while (fgets(line, sizeof line, status)) sscanf(line, "Threads: %ld", &threads);
  fclose(status);
  return threads;
}

struct job {
  void (*body)(long);
  long index;
  AsyncToken *done;
};

static void run_job(void *pointer) {
  struct job job = *(struct job *)pointer;
  free(pointer);
  job.body(job.index);
  mlirAsyncRuntimeEmplaceToken(job.done);
}

static AsyncToken *start(void (*body)(long), long index) {
  struct job *job = malloc(sizeof *job);
  AsyncToken *done = mlirAsyncRuntimeCreateToken();
  *job = (struct job){body, index, done};
  mlirAsyncRuntimeExecute(job, run_job);
  return done;
}

static void finish(AsyncToken *token) {
  mlirAsyncRuntimeAwaitToken(token);
  mlirAsyncRuntimeDropRef(token, 1);
}

static CuasyncStream *gated;
static uint32_t *flag, *count, *on_device;
static long started;
static AsyncToken *all_started;
static long waiters;

static void check_open(void) { CHECK(__atomic_load_n(flag, __ATOMIC_RELAXED) == 1); }

// Each kind of wait: for a stream, a free, an unregister, a pageable copy and a full queue.
static void wait_somehow(long i) {
  uint32_t *own = malloc(sizeof *own);
  void *block = i % 6 == 1 ? mgpuMemAlloc(4, gated, false) : NULL;
  if (i % 6 == 2) mgpuMemHostRegister(own, sizeof *own);
  if (__atomic_add_fetch(&started, 1, __ATOMIC_RELAXED) == waiters) mlirAsyncRuntimeEmplaceToken(all_started);
  switch (i % 6) {
    case 0: mgpuStreamSynchronize(gated); break;
    case 1: mgpuMemFree(block, gated); break;
    case 2: mgpuMemHostUnregister(own); break;
    case 3:
      mgpuMemcpy(own, on_device, sizeof *own, gated);
      CHECK(*own == 7);
      break;
    default: {
      CuasyncStream *stream = i % 6 == 4 ? gated : mgpuStreamCreate();
      mgpuStreamWaitEvent(stream, (CuasyncEvent *)gated);
      for (int k = 0; k < 10; k++) launch(stream, "add", count, 1);
      mgpuStreamSynchronize(stream);
    }
  }
  check_open();
  free(own);
}

static void open_gate(long unused) {
  CHECK(thread_count() < 40);
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
}

// The kernel that n tasks wait for ends only when one more task has run.
SCENARIO(waiting_tasks) {
  flag = new_word(), count = new_word(), gated = mgpuStreamCreate();
  on_device = mgpuMemAlloc(4, gated, false);
  mgpuMemset32(on_device, 7, 1, gated);
  launch(gated, "gate", flag, 0);
  waiters = n, all_started = mlirAsyncRuntimeCreateToken();
  AsyncToken **tasks = malloc(n * sizeof *tasks);
  for (long i = 0; i < n; i++) tasks[i] = start(wait_somehow, i);
  finish(all_started);
  finish(start(open_gate, 0));
  for (long i = 0; i < n; i++) finish(tasks[i]);
  CHECK(*count == n / 6 * 20);
  free(tasks);
}

static void register_and_add(long i) {
  mgpuMemHostRegister(count, sizeof *count);
  launch_and_wait("add", count, 1);
}

// Each registration pins the word anew, while other tasks and the host's own launches use it.
SCENARIO(register_while_busy) {
  count = calloc(1, sizeof *count);
  mgpuMemHostRegister(count, sizeof *count);
  CuasyncStream *stream = mgpuStreamCreate();
  AsyncToken **tasks = malloc(n * sizeof *tasks);
  for (long i = 0; i < n; i++) {
    tasks[i] = start(register_and_add, i);
    for (int k = 0; k < 10; k++) launch(stream, "add", count, 1);
  }
  for (long i = 0; i < n; i++) finish(tasks[i]);
  mgpuStreamSynchronize(stream);
  CHECK(*count == 11 * n);
  free(tasks);
}

static void fault(long unused) { launch_and_wait("add", (void *)8, 1); }

SCENARIO(fault_in_task) { finish(start(fault, 0)); }

// A stream's handle names the device that was the default when it was made.
static int default_device(void) { return (uintptr_t)mgpuStreamCreate() >> 48 & 0xff; }

static void expect_first_device(long unused) { CHECK(default_device() == 0); }

static void after_suspension(void *done) {
  CHECK(default_device() == 1);
  mlirAsyncRuntimeEmplaceToken(done);
}

static void on_second_device(long done) {
  mgpuSetDefaultDevice(1);
  finish(start(expect_first_device, 0));
  launch_and_wait("nothing", NULL, 0);
  CHECK(default_device() == 1);
  AsyncToken *child = start(expect_first_device, 0);
  mlirAsyncRuntimeAwaitTokenAndExecute(child, (void *)done, after_suspension);
  mlirAsyncRuntimeDropRef(child, 1);
}

SCENARIO(device_per_task) {
  for (long i = 0; i < n; i++) {
    AsyncToken *done = mlirAsyncRuntimeCreateToken();
    finish(start(on_second_device, (long)done));
    finish(done);
  }
  CHECK(default_device() == 0);
}

static uint32_t *sum;

static void add_floats(long unused) {
  const struct {
    uint32_t a, b, sum;
  } cases[] = {
      {0x3f800000, 0x30800000, 0x3f800000}, // 1 + 2^-30 rounds to 1
      {0x00000001, 0x00000002, 0x00000003}, // denormals
  };
  for (int i = 0; i < 2; i++) {
    *sum = cases[i].a;
    launch_and_wait("add_float", sum, cases[i].b);
    CHECK(*sum == cases[i].sum);
  }
}

// A kernel has its own float mode, whatever that of the thread that happens to emulate it.
SCENARIO(float_mode) {
  fesetround(FE_UPWARD);
#ifdef __x86_64__
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); // flush to zero, and denormals are zero
#endif
  sum = new_word();
  add_floats(0);
  finish(start(add_floats, 0));
  CHECK(fegetround() == FE_UPWARD);
}
