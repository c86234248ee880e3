// Keeps workers and host threads off each other's cores.
//
// The kernel often wakes a thread on a busy core while another is idle, above all in a
// virtual machine, and leaves it there for milliseconds. Narrowing a worker's affinity for a
// moment moves it. No thread stays pinned, and a host thread's affinity is never touched.
// Only speed depends on any of this.

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "internal.h"

static bool steering OWN_LINE;

// Wakes a worker with wake, if that is not null, on this core or on any other.
static void steer(struct thread *w, bool here, void (*wake)(struct thread *)) {
  cpu_set_t allowed, narrow;
  int core = sched_getcpu();
  pid_t id = LOAD(&w->id);
  bool locked = id && !__atomic_exchange_n(&steering, true, __ATOMIC_SEQ_CST), narrowed = false;
  if (locked && !sched_getaffinity(id, sizeof allowed, &allowed) && CPU_ISSET(core, &allowed)) {
    CPU_ZERO(&narrow);
    CPU_SET(core, &narrow);
    if (!here) CPU_XOR(&narrow, &narrow, &allowed);
    narrowed = !sched_setaffinity(id, sizeof narrow, &narrow);
  }
  if (wake) wake(w);
  if (narrowed) sched_setaffinity(id, sizeof allowed, &allowed);
  if (locked) STORE(&steering, false);
}

enum { CORES = 256 };

// The worker that was last seen awake on each core.
static struct {
  struct thread *worker OWN_LINE;
} cores[CORES];

// A worker that has been woken or is napping, and so has yet to find work.
static struct thread *spare OWN_LINE;
static uint32_t napping;

static void forget(struct thread **place, struct thread *w) {
  if (LOAD(place) == w) REPLACE(place, w, NULL);
}

void worker_runs(struct thread *w) {
  forget(&spare, w);
  // Threads that a task starts must not inherit a narrowed affinity.
  while (RARELY(LOAD(&steering))) sched_yield();
  int core = sched_getcpu() & (CORES - 1);
  if (core != w->core) forget(&cores[w->core].worker, w);
  if (LOAD(&cores[w->core = core].worker) != w) STORE(&cores[core].worker, w);
}

void worker_rests(struct thread *w) {
  forget(&spare, w);
  forget(&cores[w->core].worker, w);
}

static void end_sleep(struct thread *w) { thread_wake(&w->wake); }

void worker_wake(struct thread *w) {
  STORE(&spare, w);
  steer(w, false, end_sleep);
}

void worker_nap(struct thread *w, int64_t nanoseconds) {
  worker_rests(w);
  STORE(&spare, w);
  STORE(&napping, 1);
  syscall(SYS_futex, &napping, FUTEX_WAIT_PRIVATE, 1, &(struct timespec){0, nanoseconds});
}

static void end_naps(struct thread *unused) {
  if (__atomic_exchange_n(&napping, 0, __ATOMIC_SEQ_CST)) syscall(SYS_futex, &napping, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

void give_core(void) {
  struct thread *w = __atomic_exchange_n(&spare, NULL, __ATOMIC_SEQ_CST);
  w ? steer(w, true, end_naps) : end_naps(NULL);
}

void claim_core(void) {
  struct thread **place = &cores[sched_getcpu() & (CORES - 1)].worker, *w = LOAD(place);
  if (w && REPLACE(place, w, NULL)) steer(w, false, NULL);
}
