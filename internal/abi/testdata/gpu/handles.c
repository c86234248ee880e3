// Streams and events, used well and badly.

#include <pthread.h>
#include <sys/resource.h>

#include "client.h"

static long peak_mebibytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}

static void join(CuasyncStream *stream, CuasyncStream *earlier) {
  CuasyncEvent *event = mgpuEventCreate();
  mgpuEventRecord(event, earlier);
  mgpuStreamWaitEvent(stream, event);
  mgpuEventDestroy(event);
}

// Leaks n streams with work, in chains of 1,000.
SCENARIO(leak) {
  uint32_t *count = new_word();
  CuasyncStream *last = NULL;
  long early_peak = 0;
  for (long i = 1; i <= n; i++) {
    CuasyncStream *stream = mgpuStreamCreate();
    join(stream, last);
    launch(stream, "add", count, 1);
    last = stream;
    if (i % 1000 == 0) mgpuStreamSynchronize(last);
    if (i == n / 4) early_peak = peak_mebibytes();
  }
  mgpuStreamSynchronize(last);
  CHECK(*count == n);
  CHECK(peak_mebibytes() < early_peak + 24);
}

SCENARIO(misuse) {
  uint32_t *word = new_word(), *flag = new_word();
  CuasyncStream *stale = mgpuStreamCreate();
  launch(stale, "gate", flag, 0);
  launch(stale, "append", word, 1);
  mgpuStreamDestroy(stale);
  mgpuEventDestroy((CuasyncEvent *)stale);
  // These take the slot of the stale handle, and must not wait for its gate.
  for (long i = 0; i < n; i++) launch_and_wait("nothing", NULL, 0);

  CuasyncEvent *event = mgpuEventCreate();
  mgpuEventSynchronize(event); // never recorded
  mgpuEventRecord(event, stale);
  mgpuEventDestroy(event);
  launch((CuasyncStream *)event, "append", word, 2);
  mgpuStreamWaitEvent(NULL, event);
  launch(NULL, "append", word, 3);
  mgpuStreamDestroy(NULL);

  CuasyncEvent *again = mgpuEventCreate();
  mgpuEventRecord(again, stale);
  mgpuEventRecord(again, mgpuStreamCreate());
  mgpuEventSynchronize(again); // no longer behind the gate

  CHECK(*word == 0);
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  mgpuStreamSynchronize(NULL);
  CHECK(*word == 123);
}

enum { THREADS = 4 };
static CuasyncStream *common;
static uint32_t *common_count;

// Mixes what stays in C with what takes the stream back from it. After each wait,
// all of the thread's own launches must have run.
static void *mix(void *rounds) {
  static unsigned seeds;
  unsigned seed = __atomic_add_fetch(&seeds, 1, __ATOMIC_RELAXED);
  uint32_t *count = new_word(), launched = 0;
  CuasyncStream *own = mgpuStreamCreate();
  for (long i = 0; i < (long)rounds; i++) {
    launch(common, "add", common_count, 1);
    CuasyncStream *stream = rand_r(&seed) % 2 ? common : own;
    for (int k = rand_r(&seed) % 3; k >= 0; k--, launched++) launch(stream, "add", count, 1);
    switch (rand_r(&seed) % 5) {
      case 0: {
        AsyncToken *token = cuasyncStreamToken(stream);
        mlirAsyncRuntimeAwaitToken(token);
        mlirAsyncRuntimeDropRef(token, 1);
        break;
      }
      case 1: {
        CuasyncStream *next = mgpuStreamCreate();
        join(next, stream);
        launch(next, "nothing", NULL, 0);
        mgpuStreamSynchronize(next);
        break;
      }
      case 2:
        mgpuMemFree(mgpuMemAlloc(64, stream, false), stream);
        __attribute__((fallthrough));
      default:
        mgpuStreamSynchronize(stream);
    }
    CHECK(__atomic_load_n(count, __ATOMIC_RELAXED) == launched);
    launch_and_wait("add", count, 1);
    CHECK(__atomic_load_n(count, __ATOMIC_RELAXED) == ++launched);
    if (rand_r(&seed) % 4 == 0) {
      mgpuStreamDestroy(rand_r(&seed) % 2 ? common : own);
      own = mgpuStreamCreate();
    }
  }
  return NULL;
}

SCENARIO(threads) {
  common = mgpuStreamCreate();
  common_count = new_word();
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, mix, (void *)n);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  mgpuStreamSynchronize(common);
  CHECK(*common_count == THREADS * n);
}

static void *fault_on_second_device(void *unused) {
  mgpuSetDefaultDevice(1);
  CuasyncStream *stream = mgpuStreamCreate();
  launch(stream, "add", (void *)8, 1);
  AsyncToken *token = cuasyncStreamToken(stream);
  mlirAsyncRuntimeAwaitToken(token);
  CHECK(mlirAsyncRuntimeIsTokenError(token));
  return NULL;
}

SCENARIO(device_per_thread) {
  pthread_t thread;
  pthread_create(&thread, NULL, fault_on_second_device, NULL);
  pthread_join(thread, NULL);
  uint32_t *word = new_word();
  launch_and_wait("add", word, 5);
  CHECK(*word == 5);
}

SCENARIO(foreign_stream) { launch((CuasyncStream *)ptx, "nothing", NULL, 0); }

SCENARIO(never_given_back) {
  mgpuMemAlloc(n, NULL, false);
  mgpuModuleLoadJIT(ptx, 2);
}

// A free is a barrier for work that a token has just released, too.
SCENARIO(free_after_token) {
  uint32_t *count = new_word();
  CuasyncStream *stream = mgpuStreamCreate();
  for (long i = 1; i <= n; i++) {
    AsyncToken *token = mlirAsyncRuntimeCreateToken();
    cuasyncStreamWaitToken(stream, token);
    launch(stream, "add", count, 1);
    if (i % 2) mlirAsyncRuntimeDropRef(token, 1);
    mlirAsyncRuntimeEmplaceToken(token);
    if (i % 2 == 0) mlirAsyncRuntimeDropRef(token, 1);
    mgpuMemFree(mgpuMemAlloc(4, stream, false), stream);
    CHECK(__atomic_load_n(count, __ATOMIC_RELAXED) == i);
  }
}
