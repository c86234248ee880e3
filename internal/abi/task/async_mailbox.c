// The author's side of a mailbox. async_mailbox.go has the other.

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "_cgo_export.h"
#include "async_internal.h"

__thread struct mailbox *current_mailbox __attribute__((tls_model("initial-exec")));
struct demand worker_demand;
bool async_tracing, guests_spin;
char resume_group, resume_go;

// A guest that posts this much without waiting is streaming tasks, and workers
// then take them in batches instead of fighting it for each cache line.
enum { STREAMING_BURST = 16 };
enum { PICK_UP_SPINS = 64 }; // about a microsecond

struct mailbox *mailbox_new(void) {
  void *box = mmap(NULL, sizeof(struct mailbox), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (box == MAP_FAILED) give_up("out of memory for a thread's mailbox");
  return box;
}

static pthread_key_t guest_key;
static pthread_mutex_t free_lock = PTHREAD_MUTEX_INITIALIZER;
static struct mailbox *free_guests;

// What the thread posted is still served, and the next new thread goes on from there.
static void guest_exits(void *mailbox) {
  struct mailbox *box = mailbox;
  current_mailbox = NULL;
  pthread_mutex_lock(&free_lock);
  box->next_free = free_guests;
  free_guests = box;
  pthread_mutex_unlock(&free_lock);
}

static struct mailbox *admit_guest(void) {
  pthread_mutex_lock(&free_lock);
  struct mailbox *box = free_guests;
  if (box) free_guests = box->next_free;
  pthread_mutex_unlock(&free_lock);
  if (!box) box = goNewGuest();
  mark_urgent(box);
  pthread_setspecific(guest_key, box);
  return box;
}

static void after_fork(void) {
  in_forked_child = 1;
  pthread_setspecific(guest_key, NULL);
  current_mailbox = NULL;
}

static __attribute__((constructor)) void watch_threads(void) {
  pthread_key_create(&guest_key, guest_exits);
  pthread_atfork(NULL, NULL, after_fork);
}

struct mailbox *mailbox_mine(void) {
  if (!current_mailbox) {
    CUASYNC_ENTER();
    // A worker's thread is a guest each time that it blocks, and keeps one mailbox for that.
    current_mailbox = pthread_getspecific(guest_key) ?: admit_guest();
  }
  return current_mailbox;
}

struct mailbox *mailbox_current(void) { return current_mailbox; }

void mailbox_make_current(struct mailbox *box) { current_mailbox = box; }

// After this many frames a worker returns to the scheduler, which may have older work.
enum { FRAMES_PER_CALL = 32 };

// Pops the oldest request, if all that the mailbox holds is frames to run. They
// stay within reach of thieves until then.
static bool pop_frame(struct mailbox *box, uintptr_t *resume, uintptr_t *frame) {
  uint64_t head = LOAD(&box->head), position = head / 2;
  if (position == box->tail || position < box->only_runs_from || head % 2) return false;
  struct request *r = &box->ring[position % RING_REQUESTS];
  *resume = (uintptr_t)r->resume;
  *frame = r->argument;
  return REPLACE(&box->head, head, head + 2);
}

void resume_frame(uintptr_t box, uintptr_t resume, uintptr_t frame) {
  struct mailbox *own = current_mailbox; // Go may have used this thread as a guest.
  current_mailbox = (struct mailbox *)box;
  int left = FRAMES_PER_CALL;
  do {
    ((void (*)(void *))resume)((void *)frame);
    CUASYNC_ENTER();
  } while (--left && pop_frame(current_mailbox, &resume, &frame));
  current_mailbox = own;
}

void mark_urgent(struct mailbox *box) {
  box->burst = 0;
  if (!box->urgent) STORE(&box->urgent, 1);
}

void catch_up(void) {
  goServe(my_mailbox());
  sched_yield();
}

static __attribute__((noinline)) void make_room(struct mailbox *box) {
  // What Go calls as it serves may post here too.
  while (box->tail - LOAD(&box->head) / 2 == RING_REQUESTS) goServe(box);
  box->room_until = LOAD(&box->head) / 2 + RING_REQUESTS;
}

static bool worker_wanted(void) { return __atomic_load_n(&worker_demand.word, __ATOMIC_SEQ_CST) > 0; }

// The worker that a guest has just awaited is about to look for more. Giving it
// the time is far cheaper than waking another.
static bool picked_up(struct mailbox *box) {
  if (!box->guest || !box->just_served) return false;
  box->just_served = false;
  for (int i = 0; i < PICK_UP_SPINS; i++) {
    spin_pause();
    if (!worker_wanted() || LOAD(&box->head) > 2 * (box->tail - 1)) return true;
  }
  return false;
}

void post(unsigned kind, async_handle object, void *resume, uintptr_t argument) {
  struct mailbox *box = my_mailbox();
  if (RARELY(box->tail == box->room_until)) make_room(box);
  struct request *r = &box->ring[box->tail % RING_REQUESTS];
  r->object = object;
  r->resume = resume;
  r->argument = argument;
  uint64_t stamp = ++box->tail << REQUEST_BITS | kind;
  if (kind != REQUEST_RUN) box->only_runs_from = box->tail;

  if (box->guest) {
    if (++box->burst == STREAMING_BURST) STORE(&box->urgent, 0);
    // The fence keeps the last worker from parking unnoticed, with this unseen.
    __atomic_store_n(&r->stamp, stamp, __ATOMIC_SEQ_CST);
    if (RARELY(!__atomic_load_n(&box->listed, __ATOMIC_SEQ_CST))) goListGuest(box);
  } else {
    STORE(&r->stamp, stamp); // While a worker is awake, the sweep covers that race.
  }

  // Served at once, a request has the right time and row in the trace.
  if (RARELY(async_tracing)) return goServe(box);
  // A worker's requests come just before its job returns, except for new tasks.
  bool needs_worker = box->guest || (kind == REQUEST_RUN && !object);
  if (needs_worker && worker_wanted() && !picked_up(box)) goWake();
}
