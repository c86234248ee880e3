// A thread's queue of C jobs. Its owner adds and takes at the bottom, newest first. Thieves
// take the oldest from the top, under a lock that the owner needs only when they meet.

#ifndef CUASYNC_QUEUE_H
#define CUASYNC_QUEUE_H

#include <stddef.h>

#include "../../object/object.h"

// In place of a resume function, these say what a continuation's argument is.
enum {
  RESUME_PARKED = RESUME_THREAD + 1, // the stack of a parked task
  RESUME_LIST,                       // a waiter_list that is too long to queue at once
};

struct job {
  uintptr_t resume, argument; // no job if resume is 0
  uint32_t mode;              // the default device, then the float mode
  uint32_t suspended;         // it was a waiter, and counts as a waiting task until it runs
  uint64_t cause;             // the object that it waited for, or a number that rises with each task started in a row
};

// The most jobs that one steal or one list gives a thread.
enum { MOST_AT_ONCE = 128 };

struct queue {
  int64_t bottom OWN_LINE;
  uint64_t emptied; // how often the owner has taken the last job

  int64_t top OWN_LINE;
  uint32_t lock;

  struct job *jobs OWN_LINE; // a ring, replaced under the lock
  int64_t capacity;
  uint32_t listed; // see sched.ForeignQueue
  // These two are for a host thread.
  uint32_t urgent; // it is probably waiting for its jobs
  uint32_t busy;   // it has queued a job since it was last known to sleep

  int64_t room_until OWN_LINE;
};

#pragma GCC visibility push(hidden)

void queue_make_room(struct queue *q, int count);
// Returns whether the job at the bottom is the owner's after all.
bool queue_resolve_clash(struct queue *q);
// Takes the oldest jobs, at most limit and with half set at most the older half. After a
// clash with the owner it sets *hid: jobs may be left that nobody else could see for a moment.
int queue_steal(struct queue *q, struct job *jobs, int limit, bool half, bool *hid);
// Makes the oldest job the newest. It is for the owner.
void queue_reverse(struct queue *q);

#pragma GCC visibility pop

static inline struct job *queue_at(struct queue *q, int64_t position) { return &q->jobs[position & (q->capacity - 1)]; }

static inline bool queue_occupied(struct queue *q) {
  return __atomic_load_n(&q->top, __ATOMIC_SEQ_CST) < __atomic_load_n(&q->bottom, __ATOMIC_SEQ_CST);
}

// The two ways to add jobs end with a full fence. The owner takes these in the order given.
static inline void queue_push_all(struct queue *q, const struct job *jobs, int count) {
  int64_t bottom = q->bottom + count;
  if (RARELY(bottom > q->room_until)) queue_make_room(q, count);
  for (int i = 0; i < count; i++) *queue_at(q, bottom - 1 - i) = jobs[i];
  __atomic_store_n(&q->bottom, bottom, __ATOMIC_SEQ_CST);
}

static inline __attribute__((always_inline)) void queue_push(struct queue *q, struct job job) {
  int64_t bottom = q->bottom;
  if (RARELY(bottom >= q->room_until)) queue_make_room(q, 1);
  // Field by field, or the compiler goes through memory with loads wider than the stores, which stall.
  volatile struct job *to = queue_at(q, bottom);
  to->resume = job.resume, to->argument = job.argument, to->cause = job.cause;
  to->mode = job.mode, to->suspended = job.suspended;
  prefetch_to_write(queue_at(q, bottom + 16)); // A thief may have read that part of the ring.
  __atomic_store_n(&q->bottom, bottom + 1, __ATOMIC_SEQ_CST);
}

// Returns the newest job, which stays valid until the owner adds one. It may find nothing
// while a thief is at the queue; that thief then announces what is left.
static inline const struct job *queue_pop(struct queue *q) {
  int64_t last = q->bottom - 1;
  if (last < LOAD(&q->top)) return NULL;
  // Owner and thief each move their own end and then read the other's, so one sees a clash.
  __atomic_store_n(&q->bottom, last, __ATOMIC_SEQ_CST);
  int64_t top = __atomic_load_n(&q->top, __ATOMIC_SEQ_CST);
  if (RARELY(top > last) && !queue_resolve_clash(q)) return NULL;
  if (top == last) STORE(&q->emptied, q->emptied + 1);
  return queue_at(q, last);
}

#endif
