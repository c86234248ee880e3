// The functions of mlir/ExecutionEngine/AsyncRuntime.h that create objects, start tasks
// and wait. Package object has the rest. A handle travels in place of each pointer.

#include <stdio.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "internal.h"

__thread uint32_t default_device __attribute__((tls_model("initial-exec")));

async_handle mlirAsyncRuntimeCreateToken(void) {
  use_runtime();
  return object_create_token();
}

async_handle mlirAsyncRuntimeCreateValue(int64_t size) {
  use_runtime();
  return object_create_value(size);
}

async_handle mlirAsyncRuntimeCreateGroup(int64_t size) {
  use_runtime();
  return object_create_group(size);
}

static bool is_function(uintptr_t resume) {
  use_runtime();
  if (RARELY(resume <= RESUME_LIST)) misuse("a coroutine was scheduled with a null resume function");
  return resume > RESUME_LIST;
}

void mlirAsyncRuntimeExecute(uintptr_t frame, uintptr_t resume) {
  if (!is_function(resume)) return;
  struct thread *me = own_thread();
  struct job job = {resume, frame, first_mode, .cause = RARELY(object_tracing) ? goTraceExecute(me) : me->queue.bottom};
  submit(me, job);
}

static void resume_after(async_handle h, uintptr_t frame, uintptr_t resume) {
  if (!is_function(resume)) return;
  struct thread *me = own_thread();
  // A coroutine that suspends itself returns next. If it may go on at once, or must keep
  // its thread, it need not pass through a queue.
  struct stack *s = me->stack;
  if (s && s->frame == frame && !s->next_resume &&
      (me->locks || (s->resume == resume && me->budget && object_state(h) & OBJECT_DONE))) {
    s->next_resume = resume;
    s->next_awaited = h;
    return;
  }
  uint32_t mode = mode_of(default_device);
  if (object_await(h, resume, frame, mode)) submit(me, (struct job){resume, frame, mode, .cause = h});
  else STORE(&me->suspended, me->suspended + 1);
}

void mlirAsyncRuntimeAwaitTokenAndExecute(async_handle h, uintptr_t frame, uintptr_t resume) {
  resume_after(h, frame, resume);
}
void mlirAsyncRuntimeAwaitValueAndExecute(async_handle h, uintptr_t frame, uintptr_t resume) {
  resume_after(h, frame, resume);
}
void mlirAsyncRuntimeAwaitAllInGroupAndExecute(async_handle h, uintptr_t frame, uintptr_t resume) {
  resume_after(h, frame, resume);
}

static void await(async_handle h) {
  if (!RARELY(object_tracing)) return wait_for(h);
  CUASYNC_ENTER();
  int64_t start = goTraceNow();
  wait_for(h);
  goTraceAwait(h, start);
}

void mlirAsyncRuntimeAwaitToken(async_handle h) { await(h); }
void mlirAsyncRuntimeAwaitValue(async_handle h) { await(h); }
void mlirAsyncRuntimeAwaitAllInGroup(async_handle h) { await(h); }

void cuasyncLockThread(void) { own_thread()->locks++; }

void cuasyncUnlockThread(void) {
  struct thread *me = own_thread();
  if (me->locks) me->locks--;
  else misuse("cuasyncUnlockThread: this task or thread has not called cuasyncLockThread");
}

// MLIR spells it so.
int64_t mlirAsyncRuntimGetNumWorkerThreads(void) {
  static int64_t workers;
  if (RARELY(!LOAD(&workers))) {
    use_runtime();
    CUASYNC_ENTER();
    STORE(&workers, goWorkerCount());
  }
  return LOAD(&workers);
}

void mlirAsyncRuntimePrintCurrentThreadId(void) { printf("Current thread id: %d\n", gettid()); }

bool task_running(void) { return current_thread && current_thread->stack; }

bool task_wait(uint64_t token) {
  wait_for(token);
  bool failed = object_state(token) & OBJECT_FAILED;
  object_drop_refs(token, 1);
  return failed;
}
