// Keeps workers and host threads off each other's cores.
//
// The kernel often wakes a thread on a busy core while another is idle, above all in a
// virtual machine, and leaves it there for milliseconds. Narrowing a worker's affinity for a
// moment moves it. No thread stays pinned, and a host thread's affinity is never touched.
//
// A new thread inherits its creator's affinity for good. So a worker is moved only while it is
// in one of this file's system calls, and does not go on until its affinity is whole again.

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

// The worker whose affinity is being changed. There is one at a time.
static struct thread *steered OWN_LINE;

static void begin_movable(struct thread *w) { STORE(&w->movable, true); }

// This and steer each write their own word and then read the other's, so one sees the other.
static void end_movable(struct thread *w) {
  __atomic_store_n(&w->movable, false, __ATOMIC_SEQ_CST);
  while (RARELY(__atomic_load_n(&steered, __ATOMIC_SEQ_CST) == w)) sched_yield();
}

// Tries to move a worker to the caller's core if here is set, or else off it. It calls wake,
// unless that is null, at the moment when the worker would wake in the right place.
static void steer(struct thread *w, bool here, void (*wake)(struct thread *)) {
  cpu_set_t allowed, narrow;
  int core = sched_getcpu();
  struct thread *nobody = NULL;
  bool locked = REPLACE(&steered, nobody, w), narrowed = false;
  pid_t id = locked && __atomic_load_n(&w->movable, __ATOMIC_SEQ_CST) ? LOAD(&w->id) : 0;
  if (id && !sched_getaffinity(id, sizeof allowed, &allowed) && CPU_ISSET(core, &allowed)) {
    CPU_ZERO(&narrow);
    CPU_SET(core, &narrow);
    if (!here) CPU_XOR(&narrow, &narrow, &allowed);
    narrowed = !sched_setaffinity(id, sizeof narrow, &narrow);
  }
  if (wake) wake(w);
  if (narrowed) sched_setaffinity(id, sizeof allowed, &allowed);
  if (locked) STORE(&steered, NULL);
}

enum { CORES = 256 };

// The worker that was last seen awake on each core.
static struct {
  struct thread *worker OWN_LINE;
} cores[CORES];

// A worker that has been woken or is napping, and so has yet to find work.
static struct thread *searching OWN_LINE;
static uint32_t napping;

static void forget(struct thread **place, struct thread *w) {
  if (LOAD(place) == w) REPLACE(place, w, NULL);
}

void worker_runs(struct thread *w) {
  forget(&searching, w);
  int core = sched_getcpu() & (CORES - 1);
  if (core != w->core) forget(&cores[w->core].worker, w);
  if (LOAD(&cores[w->core = core].worker) != w) STORE(&cores[core].worker, w);
}

void worker_rests(struct thread *w) {
  forget(&searching, w);
  forget(&cores[w->core].worker, w);
}

void worker_sleep(struct thread *w) {
  begin_movable(w);
  thread_sleep(&w->wake);
  end_movable(w);
}

void worker_yield(struct thread *w) {
  begin_movable(w);
  sched_yield();
  end_movable(w);
}

// The woken thread often takes the core of the worker that woke it, and then sends that away.
void waiting_thread_released(uint32_t *word) {
  struct thread *me = current_thread;
  if (!me || !me->is_worker) return thread_wake(word);
  begin_movable(me);
  thread_wake(word);
  end_movable(me);
}

static void end_sleep(struct thread *w) { thread_wake(&w->wake); }

void worker_wake(struct thread *w) {
  STORE(&searching, w);
  steer(w, false, end_sleep);
}

void worker_nap(struct thread *w, int64_t nanoseconds) {
  worker_rests(w);
  STORE(&searching, w);
  STORE(&napping, 1);
  begin_movable(w);
  syscall(SYS_futex, &napping, FUTEX_WAIT_PRIVATE, 1, &(struct timespec){0, nanoseconds});
  end_movable(w);
}

static void end_naps(struct thread *unused) {
  if (__atomic_exchange_n(&napping, 0, __ATOMIC_SEQ_CST)) syscall(SYS_futex, &napping, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

void give_core(void) {
  struct thread *w = __atomic_exchange_n(&searching, NULL, __ATOMIC_SEQ_CST);
  bool taken = LOAD(&cores[sched_getcpu() & (CORES - 1)].worker);
  w && !taken ? steer(w, true, end_naps) : end_naps(NULL);
}

void claim_core(void) {
  struct thread **place = &cores[sched_getcpu() & (CORES - 1)].worker, *w = LOAD(place);
  if (w && LOAD(&w->movable) && REPLACE(place, w, NULL)) steer(w, false, NULL);
}
