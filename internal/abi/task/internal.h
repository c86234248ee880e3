// What this package's C and Go files share.

#ifndef CUASYNC_TASK_INTERNAL_H
#define CUASYNC_TASK_INTERNAL_H

#include <stddef.h>
#include <sys/types.h>

#include "../../boundary/boundary.h"
#include "../process/process.h"
#include "queue/queue.h"
#include "task.h"

// A stack that frames run on. This record lies at its top. The stack is running, idle or
// parked, which means that its task waits in the middle of a call.
struct stack {
  void *saved;           // its stack pointer while it is parked
  struct thread *worker; // the one that last switched to it
  struct stack *next;    // in a worker's idle stacks
  async_handle awaited;  // not 0 while parked
  uintptr_t resume, frame;   // what it runs
  uintptr_t next_resume;     // if not 0, the frame's next resume function, to be called here
  async_handle next_awaited; // once this is done
  void *lowest;
  size_t lazy_guard;     // if not 0, this many bytes below lowest are protected only while it runs
  bool in_reserve;       // see reserve.go
};

// Each thread that starts or releases a task has one of these. A worker is a thread of the
// pool, and any other is a host thread. When a thread ends, the next new one takes it over.
struct thread {
  struct queue queue;

  uint32_t wake OWN_LINE; // a sleeping worker sleeps on this
  bool movable;           // its affinity may be narrowed; see cores.c

  uintptr_t go OWN_LINE; // a cgo.Handle
  bool is_worker;
  pid_t id; // 0 unless the thread is alive
  clockid_t clock; // of its processor time
  // Tasks that began to wait here, less those that went on here. Only the sum over all
  // threads has a meaning.
  int64_t parked, suspended;

  uint32_t locks; // calls of cuasyncLockThread not yet undone

  // Of a host thread.
  uint32_t burst;   // jobs queued since it last waited
  bool just_served; // that wait ended while it was spinning

  // Of a worker.
  uint32_t budget;         // steps to run before it asks Go again
  uint32_t released_in;    // the budget, when it last released waiters; see heldback.go
  int64_t released_below;  // the bottom of its queue after that, or 0
  int core;                // where it last started on jobs
  struct job next;         // a job that is in no queue, such as one just stolen
  bool has_next;
  struct thread *served;   // the host thread that it last stole from
  struct stack *stack;     // the one that it runs on, or null on its own
  struct stack *left;      // the one before
  struct stack *idle;      // a list
  uint32_t idle_count;
  void *saved;             // its own stack pointer while it is on another
  const void *own_lowest;  // its own stack, for AddressSanitizer
  size_t own_size;
  // Its thread-local variables. A compiler may keep their addresses across a switch of thread.
  uint32_t *device;
  void **thread_stack;
};

// What Go tells a worker to do.
enum { WORKER_RUN, WORKER_SLEEP, WORKER_END };

// The scheduler's demand word: a worker should be woken while it is positive.
struct demand {
  int64_t word OWN_LINE;
};
extern struct demand worker_demand;
// Whether a host thread that waits should spin first. Go sets it.
extern bool hosts_spin;

// For Go.
struct thread *thread_new(void);
struct thread *thread_current(void);
struct thread *thread_own(void);
void set_tracing(bool on);
int worker_start(struct thread *w);
void worker_wake(struct thread *w);
void worker_yield(struct thread *w);
void worker_nap(struct thread *w, int64_t nanoseconds);
bool worker_steal(struct thread *w, struct thread *victim, int limit);
void submit_all(struct thread *me, const struct job *jobs, int count);
void worker_reverse(struct thread *w);
struct stack *stack_at(uintptr_t lowest, size_t size, size_t lazy_guard);
// Makes exit drain the runtime before the handlers registered so far.
void drain_at_exit(void);

#pragma GCC visibility push(hidden)

extern __thread struct thread *current_thread __attribute__((tls_model("initial-exec")));

// The state that workers and new tasks start with: that of the thread that first used the runtime.
extern bool runtime_used;
extern uint32_t first_mode;
void note_first_use(void);
static inline void use_runtime(void) {
  if (RARELY(!LOAD(&runtime_used))) note_first_use();
}

static inline struct thread *own_thread(void) { return RARELY(!current_thread) ? thread_own() : current_thread; }

static inline uint32_t mode_of(uint32_t device) { return device << FLOAT_MODE_BITS | (float_state() & FLOAT_MODE); }

static inline bool worker_wanted(void) { return __atomic_load_n(&worker_demand.word, __ATOMIC_SEQ_CST) > 0; }

// Sees that some worker will look at the jobs that the calling thread has just queued.
void announce(struct thread *me);

static inline __attribute__((always_inline)) void submit(struct thread *me, struct job job) {
  queue_push(&me->queue, job);
  if (!me->is_worker || RARELY(!__atomic_load_n(&me->queue.listed, __ATOMIC_SEQ_CST)) || worker_wanted()) announce(me);
}

// Queues the first waiters of a list, and the rest as one more job.
void submit_waiters(struct thread *me, async_handle h, waiter_list list);

// Returns once thread_wake has set the word, and clears it.
void thread_sleep(uint32_t *word);
void thread_wake(uint32_t *word);
void *worker_main(void *w);

// A worker says when it starts on jobs, and when it sleeps.
void worker_runs(struct thread *w);
void worker_rests(struct thread *w);
void worker_sleep(struct thread *w);
// A host thread that is about to sleep brings a worker to its core. One that needs its
// core sends a worker away.
void give_core(void);
void claim_core(void);

void wait_for(async_handle h);
// Blocks the calling thread. If that is a worker, another takes its place meanwhile.
void block_thread(async_handle h);
void park(struct stack *s, async_handle h);

#pragma GCC visibility pop

#endif
