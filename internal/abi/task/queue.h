// A thread's queue of C jobs. Its owner adds and takes at the bottom, newest first. Thieves
// take the oldest from the top, under a lock that the owner needs only when they meet.

#ifndef CUASYNC_QUEUE_H
#define CUASYNC_QUEUE_H

#include "../object/object.h"

// In place of a resume function, these say what a continuation's argument is.
enum {
  RESUME_PARKED = RESUME_THREAD + 1, // the stack of a parked task
  RESUME_LIST,                       // a waiter_list that is too long to queue at once
};

struct job {
  uintptr_t resume, argument; // no job if resume is 0
  uint32_t mode;              // the default device, then the float mode
  bool suspended;             // it was a waiter, and counts as a waiting task until it runs
  uint64_t cause;             // for the trace: the object that it waited for, or its start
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
  uint32_t urgent;

  int64_t room_until OWN_LINE;
};

#pragma GCC visibility push(hidden)

void queue_make_room(struct queue *q, int count);
bool queue_pop_contended(struct queue *q, struct job *job);
// Takes the oldest jobs, at most limit and with half set at most the older half.
int queue_steal(struct queue *q, struct job *jobs, int limit, bool half);
// Makes the oldest job the newest. It is for the owner.
void queue_reverse(struct queue *q);

#pragma GCC visibility pop

static inline struct job *queue_at(struct queue *q, int64_t position) { return &q->jobs[position & (q->capacity - 1)]; }

static inline bool queue_occupied(struct queue *q) {
  return __atomic_load_n(&q->top, __ATOMIC_SEQ_CST) < __atomic_load_n(&q->bottom, __ATOMIC_SEQ_CST);
}

// Adds jobs so that the owner takes them in the order given. It ends with a full fence.
static inline void queue_push(struct queue *q, const struct job *jobs, int count) {
  int64_t bottom = q->bottom + count;
  if (RARELY(bottom > q->room_until)) queue_make_room(q, count);
  for (int i = 0; i < count; i++) *queue_at(q, bottom - 1 - i) = jobs[i];
  __atomic_store_n(&q->bottom, bottom, __ATOMIC_SEQ_CST);
}

// It may find nothing while a thief is at the queue. That thief then sees what is left.
static inline bool queue_pop(struct queue *q, struct job *job) {
  int64_t last = q->bottom - 1;
  if (last < LOAD(&q->top)) return false;
  // Owner and thief each move their own end and then read the other's, so one sees a clash.
  __atomic_store_n(&q->bottom, last, __ATOMIC_SEQ_CST);
  int64_t top = __atomic_load_n(&q->top, __ATOMIC_SEQ_CST);
  if (RARELY(top > last)) return queue_pop_contended(q, job);
  if (top == last) STORE(&q->emptied, q->emptied + 1);
  *job = *queue_at(q, last);
  return true;
}

#endif
