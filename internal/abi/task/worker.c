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
  w->has_next = true;
  w->served = victim->is_worker ? NULL : victim;
  if (count > 1) submit_all(w, jobs + 1, count - 1);
  return true;
}

void worker_reverse(struct thread *w) { queue_reverse(&w->queue); }

// Goes on with the host thread that the worker has just served, if that has a backlog. One
// that waits for its jobs often has more sooner than a call into Go would return.
static __attribute__((noinline)) bool linger(struct thread *w) {
  struct thread *host = w->served;
  for (int i = 0; host && i < (hosts_spin ? LINGER_SPINS : 1); i++) {
    if (!LOAD(&host->queue.urgent) && LOAD(&host->queue.bottom) - LOAD(&host->queue.top) < MOST_AT_ONCE) break;
    if (queue_occupied(&host->queue) && worker_steal(w, host, MOST_AT_ONCE)) {
      if (worker_wanted() && queue_occupied(&host->queue)) goWake();
      return true;
    }
    spin_pause();
  }
  return false;
}

// Returns a frame or a parked task, or null if it is time to ask Go.
static inline const struct job *take_job(struct thread *w) {
  while (w->budget) {
    const struct job *job = w->has_next ? NULL : queue_pop(&w->queue);
    if (RARELY(!job)) {
      if (!w->has_next && !linger(w)) break;
      w->has_next = false;
      job = &w->next;
    }
    if (!RARELY(job->resume == RESUME_LIST)) return job;
    submit_waiters(w, job->cause, job->argument);
  }
  return NULL;
}

// A task starts or goes on. Each such step has a span in the trace.
static inline void count_step(struct thread *w, uint64_t cause) {
  if (w->budget) w->budget--;
  if (RARELY(object_tracing)) goTraceStep(w, cause);
}

static inline void begin_step(struct thread *w, uint32_t device, uint32_t floats, uint64_t cause) {
  *w->device = device;
  set_float_state(floats);
  count_step(w, cause);
}

static inline void end_step(struct stack *s) {
  if (RARELY(object_tracing)) goTraceStepEnd(s->worker, s->resume);
}

void run_frames(struct stack *s) {
  for (const struct job *job = s->worker->taken;;) {
    struct thread *w = s->worker;
    uintptr_t resume = s->resume = job->resume, frame = s->frame = job->argument;
    STORE(&w->suspended, w->suspended - job->suspended);
    begin_step(w, job->mode >> FLOAT_MODE_BITS, job->mode & FLOAT_MODE, job->cause);
    for (;;) {
      ((void (*)(uintptr_t))resume)(frame);
      CUASYNC_ENTER();
      end_step(s);
      w = s->worker; // It is another if the frame was parked.
      if (!(resume = s->goes_on)) break;
      s->resume = resume;
      s->goes_on = 0;
      if (RARELY(!(object_state(s->goes_on_after) & OBJECT_DONE))) block_thread(s->goes_on_after);
      count_step(w, s->goes_on_after);
    }
    w->locks = 0;
    job = take_job(w);
    if (!job || job->resume == RESUME_PARKED) {
      w->taken = job;
      stack_leave(s);
      job = s->worker->taken;
    }
  }
}

void park(struct stack *s, async_handle h) {
  uint32_t device = default_device, floats = float_state();
  end_step(s);
  s->awaited = h;
  stack_leave(s);
  s->awaited = 0;
  begin_step(s->worker, device, floats, 0);
}

// Copies the job that was taken out of the queue, which Go may change.
static void set_aside(struct thread *w) {
  if (!w->taken) return;
  w->next = *w->taken;
  w->taken = &w->next;
}

// Returns null if there is no stack. Go then keeps the job until there is.
static struct stack *take_stack(struct thread *w) {
  struct stack *s = w->idle;
  if (!s) {
    set_aside(w);
    return goTakeStack(w);
  }
  w->idle = s->next;
  w->idle_count--;
  return s;
}

static void keep_stack(struct thread *w, struct stack *s) {
  s->next = w->idle;
  w->idle = s;
  if (++w->idle_count <= IDLE_STACKS) return;
  set_aside(w);
  goReturnStacks(w, IDLE_STACKS / 2);
}

static void run_jobs(struct thread *w) {
  for (w->taken = NULL; w->taken || (w->taken = take_job(w));) {
    struct stack *s;
    if (w->taken->resume == RESUME_PARKED) {
      s = (struct stack *)w->taken->argument;
      STORE(&w->parked, w->parked - 1);
    } else if (!(s = take_stack(w))) {
      w->taken = NULL;
      continue;
    }
    // Only now that the worker has left the stack may another thread be given it.
    async_handle awaited;
    do stack_enter(w, s);
    while ((awaited = s->awaited) && object_await(awaited, RESUME_PARKED, (uintptr_t)s, 0));
    if (awaited) {
      STORE(&w->parked, w->parked + 1);
      w->taken = NULL;
    } else {
      keep_stack(w, s);
      if (!w->taken) return;
    }
  }
}

void *worker_main(void *thread) {
  struct thread *w = thread;
  w->device = &default_device;
  for (;;) {
    int order = goSchedule(w);
    if (order == WORKER_RUN) {
      worker_runs(w);
      run_jobs(w);
      continue;
    }
    worker_rests(w);
    if (order == WORKER_END) return NULL;
    thread_sleep(&w->wake);
  }
}
