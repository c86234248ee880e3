// Queueing the tasks that a thread starts or releases.

#include "_cgo_export.h"
#include "internal.h"

struct demand worker_demand;

// A host thread that queues this much without waiting is streaming tasks. Workers then
// take them in batches, instead of fighting it for each cache line.
enum { STREAMING_BURST = 16 };
enum { PICK_UP_SPINS = 64 }; // about a microsecond

// The worker that a host thread has just awaited is looking for more. Giving it the time
// is far cheaper than waking another.
static bool picked_up(struct thread *me) {
  if (!me->just_served) return false;
  me->just_served = false;
  for (int i = 0; i < PICK_UP_SPINS; i++) {
    spin_pause();
    if (!worker_wanted() || !queue_occupied(&me->queue)) return true;
  }
  return false;
}

void announce(struct thread *me) {
  if (RARELY(!__atomic_load_n(&me->queue.listed, __ATOMIC_SEQ_CST))) goListQueue(me);
  if (!me->is_worker) {
    if (++me->burst == STREAMING_BURST) STORE(&me->queue.urgent, 0);
    if (!LOAD(&me->queue.busy)) STORE(&me->queue.busy, 1);
  }
  if (worker_wanted() && !picked_up(me)) goWake();
}

void submit_all(struct thread *me, const struct job *jobs, int count) {
  queue_push_all(&me->queue, jobs, count);
  announce(me);
}

static struct job job_for(struct continuation then, async_handle h) {
  return (struct job){then.resume, then.argument, then.mode, then.resume != RESUME_PARKED, h};
}

// Queueing a million waiters at once would need more memory than they take suspended.
__attribute__((noinline)) void submit_waiters(struct thread *me, async_handle h, waiter_list list) {
  struct job jobs[MOST_AT_ONCE + 1];
  int count = 0;
  while (list && count < MOST_AT_ONCE) jobs[count++] = job_for(waiter_take(&list), h);
  if (list) jobs[count++] = (struct job){RESUME_LIST, list, .cause = h};
  submit_all(me, jobs, count);
}

void waiters_released(async_handle h, waiter_list list) {
  struct thread *me = own_thread();
  struct job first = job_for(waiter_take(&list), h);
  if (list) submit_waiters(me, h, list);
  STORE(&me->released_in, me->budget);
  STORE(&me->released_below, me->queue.bottom + 1);
  submit(me, first);
}
