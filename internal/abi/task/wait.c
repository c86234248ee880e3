// Waiting for an object: a task is parked, and a host thread blocks.

#include <sched.h>
#include <time.h>

#include "_cgo_export.h"
#include "internal.h"

bool hosts_spin;

// Sleeping and being woken costs a thread about as much as the longer of these. After the
// shorter, it offers its core to a worker that may be waiting for it.
enum { YIELD_AFTER_NS = 4000, SLEEP_AFTER_NS = 50000 };

enum { MOST_FETCHED = 4096 }; // cache lines that fit in a second-level cache

static int64_t now_ns(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000 + t.tv_nsec;
}

// It goes on for as long as workers keep taking the thread's own jobs.
static bool spin_until_done(async_handle h, struct queue *own) {
  const uint64_t *busy = object_busy_word(h);
  for (int64_t start = 0, top = -1;;) {
    for (int i = 0; i < 64; i++) {
      if (!(busy && LOAD(busy)) && (object_state(h) & OBJECT_DONE)) return true;
      spin_pause();
    }
    int64_t now = now_ns();
    if (!start) start = now;
    if (now - start > YIELD_AFTER_NS) {
      claim_core();
      sched_yield();
    }
    if (now - start > SLEEP_AFTER_NS) {
      if (!queue_occupied(own) || top == LOAD(&own->top)) return false;
      top = LOAD(&own->top);
      start = now;
    }
  }
}

void block_thread(async_handle h) {
  uint32_t word = 0;
  if (object_await(h, RESUME_THREAD, (uintptr_t)&word, 0)) return;
  struct thread *me = own_thread();
  if (me->is_worker) {
    goBeginBlock(me);
    thread_sleep(&word);
    goEndBlock(me);
  } else if (in_openmp_region()) {
    // A task may have opened the region, and then holds its worker until this thread is done.
    goAddWorkers(1);
    thread_sleep(&word);
    goAddWorkers(-1);
  } else {
    thread_sleep(&word);
  }
}

// The frames of the last tasks are now free, and in other cores' caches. malloc is about to
// reuse them, and would fetch them one by one as it follows its list.
static void fetch_frames(struct queue *q, int64_t count) {
  if (count > q->capacity) count = q->capacity;
  if (count > MOST_FETCHED) count = MOST_FETCHED;
  for (int64_t at = q->bottom - count; at < q->bottom; at++) prefetch_to_write((void *)queue_at(q, at)->argument);
}

void task_leave_to_workers(void) {
  struct thread *me = thread_current();
  if (!me || me->is_worker) return;
  me->burst = 0;
  STORE(&me->queue.urgent, 1);
  STORE(&me->queue.busy, 0);
}

// A host thread runs no queued task meanwhile: nothing tells which of them the object
// needs, and any other may wait for what this thread does next.
void wait_for(async_handle h) {
  if (object_state(h) & OBJECT_DONE) return;
  struct thread *me = own_thread();
  if (!me->is_worker) {
    uint32_t burst = me->burst;
    me->burst = 0;
    if (!me->queue.urgent) STORE(&me->queue.urgent, 1);
    me->just_served = hosts_spin && spin_until_done(h, &me->queue);
    if (!me->just_served) {
      STORE(&me->queue.busy, 0);
      give_core();
      block_thread(h);
      claim_core();
    }
    fetch_frames(&me->queue, burst);
  } else if (!thread_stack || me->locks || in_openmp_region()) {
    block_thread(h); // The thread holds state of the task's, or a call into Go.
  } else {
    park(me->stack, h);
  }
}
