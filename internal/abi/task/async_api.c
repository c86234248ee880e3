// The 23 functions of mlir/ExecutionEngine/AsyncRuntime.h. A handle travels in
// place of each pointer.

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "async_internal.h"
#include "task.h"

typedef void (*resume_fn)(void *frame);

void mlirAsyncRuntimeAddRef(async_handle h, int64_t count) { object_add_refs(h, count); }
void mlirAsyncRuntimeDropRef(async_handle h, int64_t count) { object_drop_refs(h, count); }

async_handle mlirAsyncRuntimeCreateToken(void) { return host_token_create(); }
async_handle mlirAsyncRuntimeCreateGroup(int64_t size) { return group_create(size); }

int64_t mlirAsyncRuntimeAddTokenToGroup(async_handle token, async_handle group) {
  return group_add(group, token);
}

void mlirAsyncRuntimeEmplaceToken(async_handle h) { object_complete(h, false); }
void mlirAsyncRuntimeEmplaceValue(async_handle h) { object_complete(h, false); }
void mlirAsyncRuntimeSetTokenError(async_handle h) { object_complete(h, true); }
void mlirAsyncRuntimeSetValueError(async_handle h) { object_complete(h, true); }

bool mlirAsyncRuntimeIsTokenError(async_handle h) { return object_state(h) & OBJECT_FAILED; }
bool mlirAsyncRuntimeIsValueError(async_handle h) { return object_state(h) & OBJECT_FAILED; }
bool mlirAsyncRuntimeIsGroupError(async_handle h) { return group_failed(h); }

// Storage.

static int64_t largest_value = 1 << 16;

async_handle mlirAsyncRuntimeCreateValue(int64_t size) {
  if (RARELY(size < 0)) {
    misuse("mlirAsyncRuntimeCreateValue: size %ld is negative", size);
    return 0;
  }
  if (size <= (int64_t)sizeof no_object.payload.bytes) return object_create(KIND_VALUE | 2 * ONE_REF);

  // Only a size is passed, yet loads assume the natural alignment of the type.
  void *storage = aligned_alloc(size & -size, size);
  if (!storage) give_up("mlirAsyncRuntimeCreateValue: out of memory for %ld bytes", size);
  for (int64_t seen = LOAD(&largest_value); size > seen && !REPLACE(&largest_value, seen, size);) {}
  async_handle h = object_create(KIND_LARGE_VALUE | 2 * ONE_REF);
  object_of(h)->payload.storage = memset(storage, 0, size);
  return h;
}

// Returns memory that belongs to no value, and is large and aligned enough for any.
static __attribute__((cold)) void *scrap_storage(void) {
  static char *scraps[64];
  int bits = 64 - __builtin_clzll(LOAD(&largest_value));
  size_t size = 1ull << bits;
  if (!LOAD(&scraps[bits])) {
    char *p = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (p == MAP_FAILED) give_up("mlirAsyncRuntimeGetValueStorage: the value has been freed");
    STORE(&scraps[bits], p + (-(uintptr_t)p & (size - 1)));
  }
  return LOAD(&scraps[bits]);
}

void *mlirAsyncRuntimeGetValueStorage(async_handle h) {
  switch (object_state(h) & KIND_MASK) {
  case KIND_VALUE: return object_of(h)->payload.bytes;
  case KIND_LARGE_VALUE: return object_of(h)->payload.storage;
  default: return scrap_storage();
  }
}

// Suspending.

static bool is_function(resume_fn resume) {
  if (RARELY(!resume)) misuse("a coroutine was scheduled with a null resume function");
  return resume;
}

void mlirAsyncRuntimeExecute(void *frame, resume_fn resume) {
  if (is_function(resume)) post(REQUEST_RUN, 0, resume, (uintptr_t)frame);
}

static void resume_after(async_handle h, void *frame, resume_fn resume) {
  if (is_function(resume) && object_await(h, resume, (uintptr_t)frame))
    post(REQUEST_RUN, h, resume, (uintptr_t)frame);
}

void mlirAsyncRuntimeAwaitTokenAndExecute(async_handle h, void *frame, resume_fn resume) {
  resume_after(h, frame, resume);
}
void mlirAsyncRuntimeAwaitValueAndExecute(async_handle h, void *frame, resume_fn resume) {
  resume_after(h, frame, resume);
}
void mlirAsyncRuntimeAwaitAllInGroupAndExecute(async_handle h, void *frame, resume_fn resume) {
  resume_after(h, frame, resume);
}

// Blocking.

// Sleeping and being woken costs a guest about as much as the longer of these.
// After the shorter, it offers its core to a worker that may be waiting for it.
enum { YIELD_AFTER_NS = 4000, SLEEP_AFTER_NS = 50000 };

static int64_t now_ns(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000 + t.tv_nsec;
}

static bool spin_until_done(async_handle h, bool group) {
  const uint64_t *busy = group ? &object_of(h)[GROUP_BUSY].payload.group.count : NULL;
  for (int64_t start = 0;;) {
    for (int i = 0; i < 64; i++) {
      if (!(busy && LOAD(busy)) && (object_state(h) & OBJECT_DONE)) return true;
      spin_pause();
    }
    int64_t now = now_ns();
    if (!start) start = now;
    if (now - start > SLEEP_AFTER_NS) return false;
    if (now - start > YIELD_AFTER_NS) sched_yield();
  }
}

// The caller runs no queued task meanwhile: nothing tells which of them the
// object needs, and any other may wait for what the caller does next.
static void block_on(async_handle h) {
  uint64_t state = object_state(h);
  if ((state & OBJECT_DONE) && !async_tracing) return;
  struct mailbox *box = my_mailbox();
  if (box->guest) {
    mark_urgent(box);
    box->just_served = guests_spin && spin_until_done(h, is_group(state));
    if (box->just_served) return;
  }
  goBlock(h);
}

void mlirAsyncRuntimeAwaitToken(async_handle h) { block_on(h); }
void mlirAsyncRuntimeAwaitValue(async_handle h) { block_on(h); }
void mlirAsyncRuntimeAwaitAllInGroup(async_handle h) { block_on(h); }

// MLIR spells it so.
int64_t mlirAsyncRuntimGetNumWorkerThreads(void) {
  static int64_t workers;
  if (RARELY(!LOAD(&workers))) {
    CUASYNC_ENTER();
    STORE(&workers, goWorkerCount());
  }
  return LOAD(&workers);
}

void mlirAsyncRuntimePrintCurrentThreadId(void) { printf("Current thread id: %d\n", gettid()); }

int gpu_peek_token(uint64_t token) {
  uint64_t word = LOAD(&object_of(token)->word);
  if ((token ^ word) >> GENERATION_SHIFT) return TOKEN_RECYCLED;
  return (word & (OBJECT_DONE | OBJECT_FAILED)) == OBJECT_DONE ? TOKEN_SUCCEEDED : TOKEN_OTHER;
}

__thread uint32_t default_device;

bool task_running(void) { return current_mailbox && !current_mailbox->guest; }

bool task_wait(uint64_t token) {
  block_on(token);
  bool failed = object_state(token) & OBJECT_FAILED;
  object_drop_refs(token, 1);
  return failed;
}
