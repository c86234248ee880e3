// The record that each thread has, and starting, putting to sleep and waking threads.

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "internal.h"

__thread struct thread *current_thread __attribute__((tls_model("initial-exec")));
static pthread_key_t thread_key;

static void identify(struct thread *t) {
  clockid_t clock;
  pthread_getcpuclockid(pthread_self(), &clock);
  STORE(&t->clock, clock);
  STORE(&t->id, gettid());
}

// The jobs that it queued stay where thieves find them.
static void thread_ends(void *thread) {
  current_thread = NULL;
  STORE(&((struct thread *)thread)->id, 0);
  if (!in_forked_child) goThreadEnds(thread);
}

static void after_fork(void) {
  in_forked_child = 1;
  current_thread = NULL;
}

static __attribute__((constructor)) void watch_threads(void) {
  pthread_key_create(&thread_key, thread_ends);
  pthread_atfork(NULL, NULL, after_fork);
}

struct thread *thread_new(void) {
  void *thread = mmap(NULL, sizeof(struct thread), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (thread == MAP_FAILED) give_up("out of memory for a thread's queue");
  return thread;
}

struct thread *thread_current(void) { return current_thread; }

struct thread *thread_own(void) {
  if (!current_thread) {
    CUASYNC_ENTER();
    pthread_setspecific(thread_key, current_thread = goNewHostThread());
    identify(current_thread);
  }
  return current_thread;
}

void set_tracing(bool on) { object_tracing = on; }

bool runtime_used;
uint32_t first_mode;
static sigset_t first_signals;
static cpu_set_t first_cores;
static bool cores_known;

static void remember_first_thread(void) {
  first_mode = mode_of(0);
  pthread_sigmask(SIG_SETMASK, NULL, &first_signals);
  cores_known = !sched_getaffinity(0, sizeof first_cores, &first_cores);
  goStart();
  STORE(&runtime_used, true);
}

void note_first_use(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  CUASYNC_ENTER();
  pthread_once(&once, remember_first_thread);
}

// Any thread may start a worker, so it must not simply inherit that thread's state.
static void *start_worker(void *w) {
  if (LOAD(&runtime_used)) pthread_sigmask(SIG_SETMASK, &first_signals, NULL);
  if (cores_known) sched_setaffinity(0, sizeof first_cores, &first_cores);
  identify(w);
  pthread_setname_np(pthread_self(), "cuasync worker");
  pthread_setspecific(thread_key, current_thread = w);
  return worker_main(w);
}

// It begins on another core, for the reason in cores.c.
int worker_start(struct thread *w) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  cpu_set_t others = first_cores;
  CPU_CLR(sched_getcpu(), &others);
  pthread_t thread;
  int error = !CPU_COUNT(&others) || pthread_attr_setaffinity_np(&attributes, sizeof others, &others) ||
              pthread_create(&thread, &attributes, start_worker, w);
  if (error) error = pthread_create(&thread, NULL, start_worker, w);
  pthread_attr_destroy(&attributes);
  return error ? error : pthread_detach(thread);
}

void thread_sleep(uint32_t *word) {
  int before = errno;
  while (!__atomic_exchange_n(word, 0, __ATOMIC_ACQUIRE)) syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, NULL);
  errno = before;
}

// The word may be gone by the second step. A futex must bear a stray wake-up anyway.
void thread_wake(uint32_t *word) {
  STORE(word, 1);
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}
