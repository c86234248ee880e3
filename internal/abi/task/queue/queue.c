#include "queue.h"

#include <sched.h>
#include <sys/mman.h>

#include "../../process/process.h"

enum { SMALLEST_RING = 1024 };

static bool try_lock(struct queue *q) { return !__atomic_exchange_n(&q->lock, 1, __ATOMIC_ACQUIRE); }
static void unlock(struct queue *q) { STORE(&q->lock, 0); }

static void lock(struct queue *q) {
  for (int spins = 0; !try_lock(q); spins++) spins < 64 ? spin_pause() : (void)sched_yield();
}

// It also shrinks a ring that a burst has left mostly empty.
void queue_make_room(struct queue *q, int count) {
  lock(q);
  int64_t needed = q->bottom - q->top + count, capacity = SMALLEST_RING;
  while (capacity < needed + needed / 2) capacity *= 2;
  if (capacity > q->capacity || capacity < q->capacity / 8) {
    struct job *jobs = mmap(NULL, capacity * sizeof *jobs, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (jobs == MAP_FAILED) give_up("out of memory with %ld tasks queued", needed);
    for (int64_t at = q->top; at < q->bottom; at++) jobs[at & (capacity - 1)] = *queue_at(q, at);
    if (q->jobs) munmap(q->jobs, q->capacity * sizeof *jobs);
    q->jobs = jobs;
    q->capacity = capacity;
  }
  q->room_until = q->top + q->capacity;
  unlock(q);
}

bool queue_resolve_clash(struct queue *q) {
  int64_t last = q->bottom;
  lock(q);
  bool kept = q->top <= last;
  if (!kept) STORE(&q->bottom, last + 1);
  unlock(q);
  return kept;
}

int queue_steal(struct queue *q, struct job *jobs, int limit, bool half, bool *hid) {
  if (!try_lock(q)) return 0;
  int64_t top = q->top, count = LOAD(&q->bottom) - top;
  if (half) count = (count + 1) / 2;
  if (count > limit) count = limit;
  if (count > 0) {
    __atomic_store_n(&q->top, top + count, __ATOMIC_SEQ_CST);
    int64_t left = __atomic_load_n(&q->bottom, __ATOMIC_SEQ_CST) - top;
    if (RARELY(*hid = left < count)) __atomic_store_n(&q->top, top + (count = left > 0 ? left : 0), __ATOMIC_SEQ_CST);
    for (int i = 0; i < count; i++) jobs[i] = *queue_at(q, top + i);
  }
  unlock(q);
  return count > 0 ? count : 0;
}

void queue_reverse(struct queue *q) {
  lock(q);
  for (int64_t older = q->top, newer = q->bottom - 1; older < newer; older++, newer--) {
    struct job job = *queue_at(q, older);
    *queue_at(q, older) = *queue_at(q, newer);
    *queue_at(q, newer) = job;
  }
  unlock(q);
}
