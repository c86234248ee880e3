// A worker's loop. It runs the jobs of its own queue, newest first, and asks Go what to do
// when they run out. Frames run on a stack from the pool, one after another; the worker
// changes stacks only when a task parks or goes on.

#include "_cgo_export.h"
#include "switch.h"

enum { IDLE_STACKS = 32 };  // kept by a worker that is awake
enum { SERVE_AGAIN_SPINS = 48 }; // about a microsecond

bool worker_steal(struct thread *w, struct thread *victim, int limit) {
  struct job jobs[MOST_AT_ONCE];
  bool hid = false;
  // A host thread runs none of its jobs, so there is no point in leaving it half.
  int count = queue_steal(&victim->queue, jobs, limit < MOST_AT_ONCE ? limit : MOST_AT_ONCE, victim->is_worker, &hid);
  if (RARELY(hid) && queue_occupied(&victim->queue)) {
    goListQueue(victim);
    goWake();
  }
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
static __attribute__((noinline)) bool serve_host_again(struct thread *w) {
  struct thread *host = w->served;
  for (int i = 0; host && i < (hosts_spin ? SERVE_AGAIN_SPINS : 1); i++) {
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
  while (w->budget || w->has_next) {
    const struct job *job = w->has_next ? NULL : queue_pop(&w->queue);
    if (RARELY(!job)) {
      if (!w->has_next && !serve_host_again(w)) break;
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
  if (RARELY(object_tracing)) goTraceStepEnd(s->worker);
}

// Returns the worker, which is another if the frame was parked.
static inline struct thread *run_frame(struct thread *w, struct stack *s, const struct job *job) {
  uintptr_t resume = s->resume = job->resume, frame = s->frame = job->argument;
  STORE(&w->suspended, w->suspended - job->suspended);
  begin_step(w, job->mode >> FLOAT_MODE_BITS, job->mode & FLOAT_MODE, job->cause);
  for (;;) {
    ((void (*)(uintptr_t))resume)(frame);
    CUASYNC_ENTER();
    end_step(s);
    w = s->worker;
    if (!(resume = s->next_resume)) break;
    s->resume = resume;
    s->next_resume = 0;
    if (RARELY(!(object_state(s->next_awaited) & OBJECT_DONE))) block_thread(s->next_awaited);
    count_step(w, s->next_awaited);
  }
  w->locks = 0;
  return w;
}

// Makes a task that has just left its stack a waiter, and returns the next job. Any sooner,
// another thread could have been given a stack that was still in use.
static inline const struct job *finish_parking(struct thread *w) {
  STORE(&w->parked, w->parked + 1);
  if (!object_await(w->left->awaited, RESUME_PARKED, (uintptr_t)w->left, 0)) return take_job(w);
  w->next = (struct job){RESUME_PARKED, (uintptr_t)w->left};
  return &w->next;
}

static inline struct stack *unpark(struct thread *w, const struct job *job) {
  STORE(&w->parked, w->parked - 1);
  return (struct stack *)job->argument;
}

// Runs frames on an idle stack, until the next job is a parked task or there is none.
static __attribute__((no_sanitize_address)) void *run_frames(void *top) {
  struct stack *s = top;
  struct thread *w = s->worker;
  arrive(w, NULL);
  const struct job *job = w->left ? finish_parking(w) : &w->next;
  for (; job && job->resume != RESUME_PARKED; job = take_job(w)) w = run_frame(w, s, job);
  struct stack *to = job ? unpark(w, job) : NULL;
  if (RARELY(w->idle_count == IDLE_STACKS)) goReturnStacks(w, IDLE_STACKS / 2);
  s->next = w->idle;
  w->idle = s;
  w->idle_count++;
  depart(w, to, NULL);
  return to ? to->saved : w->saved;
}

struct stack *stack_at(uintptr_t lowest, size_t size, size_t lazy_guard) {
  struct stack *s = (struct stack *)((lowest + size - sizeof *s) & -64);
  *s = (struct stack){.lowest = (void *)lowest, .lazy_guard = lazy_guard};
  return s;
}

static inline struct stack *take_idle(struct thread *w) {
  struct stack *s = w->idle;
  if (s) {
    w->idle = s->next;
    w->idle_count--;
  }
  return s;
}

void park(struct stack *s, async_handle h) {
  uint32_t device = default_device, floats = float_state();
  end_step(s);
  struct thread *w = s->worker;
  struct stack *to = take_idle(w);
  void *state = NULL;
  s->awaited = h;
  depart(w, to, &state);
  to ? start_stack(&s->saved, to, run_frames) : switch_stack(&s->saved, w->saved);
  arrive(s->worker, state);
  s->awaited = 0;
  begin_step(s->worker, device, floats, 0);
}

// This runs on the worker's own stack. The worker comes back here when it has no job left,
// or needs a stack from Go.
static void run_jobs(struct thread *w) {
  for (const struct job *job = take_job(w); job;) {
    void *state = NULL;
    struct stack *to;
    if (job->resume == RESUME_PARKED) {
      depart(w, to = unpark(w, job), &state);
      switch_stack(&w->saved, to->saved);
    } else {
      w->next = *job;
      if (!(to = take_idle(w)) && !(to = goTakeStack(w))) { // Go keeps the job until there is a stack.
        job = take_job(w);
        continue;
      }
      depart(w, to, &state);
      start_stack(&w->saved, to, run_frames);
    }
    arrive(w, state);
    job = w->left->awaited ? finish_parking(w) : NULL;
  }
}

void *worker_main(void *thread) {
  struct thread *w = thread;
  w->device = &default_device;
  w->thread_stack = &thread_stack;
  for (;;) {
    int order = goSchedule(w);
    if (order == WORKER_RUN) {
      worker_runs(w);
      run_jobs(w);
      STORE(&w->released_below, 0);
      default_device = 0; // for lowered code that a Go step calls
      continue;
    }
    worker_rests(w);
    if (order == WORKER_END) return NULL;
    worker_sleep(w);
  }
}
