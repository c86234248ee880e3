// A worker's loop. It runs the jobs of its own queue, newest first, and asks Go what to do
// when they run out. Frames run on a stack from the pool, one after another; the worker
// changes stacks only when a task parks or goes on.

#include "_cgo_export.h"
#include "internal.h"

enum { IDLE_STACKS = 32 };  // kept by a worker that is awake
enum { LINGER_SPINS = 48 }; // about a microsecond

bool worker_steal(struct thread *w, struct thread *victim, int limit) {
  struct job jobs[MOST_AT_ONCE];
  // A host thread runs none of its jobs, so there is no point in leaving it half.
  int count = queue_steal(&victim->queue, jobs, limit < MOST_AT_ONCE ? limit : MOST_AT_ONCE, victim->is_worker);
  if (!count) return false;
  for (int i = 0; i < count; i++) prefetch_to_write((void *)jobs[i].argument);
  w->next = jobs[0];
  w->served = victim->is_worker ? NULL : victim;
  if (count > 1) submit(w, jobs + 1, count - 1);
  return true;
}

void worker_reverse(struct thread *w) { queue_reverse(&w->queue); }

// A host thread that waited for its last jobs often has more at once, sooner than a call
// into Go would return.
static __attribute__((noinline)) bool linger(struct thread *w) {
  struct thread *host = w->served;
  for (int i = 0; host && hosts_spin && i < LINGER_SPINS && LOAD(&host->queue.urgent); i++) {
    if (queue_occupied(&host->queue) && worker_steal(w, host, MOST_AT_ONCE)) {
      if (worker_wanted() && queue_occupied(&host->queue)) goWake();
      return true;
    }
    spin_pause();
  }
  return false;
}

// Puts a frame or a parked task in w->next, unless it is time to ask Go.
static inline bool take_job(struct thread *w) {
  for (;;) {
    if (!w->next.resume && !(w->budget && (queue_pop(&w->queue, &w->next) || linger(w)))) return false;
    if (!RARELY(w->next.resume == RESUME_LIST)) return true;
    w->next.resume = 0;
    submit_waiters(w, w->next.cause, w->next.argument);
  }
}

static inline void set_mode(struct thread *w, uint32_t mode) {
  *w->device = mode >> FLOAT_MODE_BITS;
  mode &= (1 << FLOAT_MODE_BITS) - 1;
  if (RARELY(float_mode() != mode)) set_float_mode(mode);
}

// A task starts or goes on. Each such step has a span in the trace.
static inline void begin_step(struct thread *w, uint32_t mode, uint64_t cause) {
  if (w->budget) w->budget--;
  set_mode(w, mode);
  if (RARELY(object_tracing)) goTraceStep(w, cause);
}

static inline void end_step(struct stack *s) {
  if (RARELY(object_tracing)) goTraceStepEnd(s->worker, s->running.resume);
}

void run_frames(struct stack *s) {
  for (;;) {
    struct thread *w = s->worker;
    s->running = w->next;
    w->next.resume = 0;
    if (s->running.suspended) STORE(&w->suspended, w->suspended - 1);
    begin_step(w, s->running.mode, s->running.cause);
    ((void (*)(uintptr_t))s->running.resume)(s->running.argument);
    CUASYNC_ENTER();
    end_step(s);

    w = s->worker; // It is another if the frame was parked.
    if (RARELY(w->held.resume)) {
      block_thread(w->held.cause);
      w->next = w->held;
      w->held.resume = 0;
      continue;
    }
    w->locks = 0;
    if (!take_job(w) || w->next.resume == RESUME_PARKED) stack_leave(s);
  }
}

void park(struct stack *s, async_handle h) {
  uint32_t mode = mode_of(default_device);
  end_step(s);
  s->awaited = h;
  stack_leave(s);
  s->awaited = 0;
  begin_step(s->worker, mode, 0);
}

// Returns null if there is no stack. Go then keeps the job until there is.
static struct stack *take_stack(struct thread *w) {
  struct stack *s = w->idle;
  if (!s) return goTakeStack(w);
  w->idle = s->next;
  w->idle_count--;
  return s;
}

static void keep_stack(struct thread *w, struct stack *s) {
  s->next = w->idle;
  w->idle = s;
  if (++w->idle_count > IDLE_STACKS) goReturnStacks(w, IDLE_STACKS / 2);
}

static void run_jobs(struct thread *w) {
  while (take_job(w)) {
    struct stack *s;
    if (w->next.resume == RESUME_PARKED) {
      s = (struct stack *)w->next.argument;
      w->next.resume = 0;
      STORE(&w->parked, w->parked - 1);
    } else if (!(s = take_stack(w))) {
      w->next.resume = 0;
      continue;
    }
    // Only now that the worker has left the stack may another thread be given it.
    async_handle awaited;
    do stack_enter(w, s);
    while ((awaited = s->awaited) && object_await(awaited, (struct continuation){RESUME_PARKED, (uintptr_t)s}));
    if (awaited) STORE(&w->parked, w->parked + 1);
    else keep_stack(w, s);
  }
}

void *worker_main(void *thread) {
  struct thread *w = thread;
  w->device = &default_device;
  for (;;) {
    switch (goSchedule(w)) {
    case WORKER_RUN: run_jobs(w); break;
    case WORKER_SLEEP: thread_sleep(&w->wake); break;
    default: return NULL;
    }
  }
}
