// What the C files of the async ABI share with each other.

#ifndef CUASYNC_ASYNC_INTERNAL_H
#define CUASYNC_ASYNC_INTERNAL_H

#include <stddef.h>

#include "async.h"
#include "../process/process.h"

#define LOAD(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define STORE(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
// On failure, old receives the present value.
#define REPLACE(p, old, new) \
  __atomic_compare_exchange_n(p, &(old), new, false, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE)
#define RARELY(x) __builtin_expect(!!(x), 0)

#pragma GCC visibility push(hidden)

extern __thread struct mailbox *current_mailbox __attribute__((tls_model("initial-exec")));

static inline struct mailbox *my_mailbox(void) {
  return RARELY(!current_mailbox) ? mailbox_mine() : current_mailbox;
}

void post(unsigned kind, async_handle object, void *resume, uintptr_t argument);
// Says that this thread is about to wait for the outcome of what it has posted.
void mark_urgent(struct mailbox *box);
// Lets Go serve this thread's requests, and other threads run.
void catch_up(void);

// Stands for every handle that names no slot. Its word is never live.
extern struct object no_object;

static inline struct object *object_at(uint64_t index) {
  return &object_chunks[index / CHUNK_OBJECTS][index % CHUNK_OBJECTS];
}

static inline struct object *object_of(async_handle h) {
  uint64_t index = h & INDEX_MASK;
  return RARELY(index >= LOAD(&object_count)) ? &no_object : object_at(index);
}

static inline bool is_live(async_handle h, uint64_t word) {
  return !((h ^ word) >> GENERATION_SHIFT) && (word & REF_MASK);
}

static inline bool is_group(uint64_t word) { return (word & KIND_MASK) == KIND_GROUP; }

static inline void spin_pause(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

// The builtin only reads unless the target is named, and cgo allows no such flag.
static inline void prefetch_to_write(const void *p) {
#ifdef __x86_64__
  __asm__("prefetchw (%0)" : : "r"(p));
#else
  __builtin_prefetch(p, 1);
#endif
}

// The word of a live object; DONE and FAILED for a stale handle.
static inline uint64_t object_state(async_handle h) {
  uint64_t word = LOAD(&object_of(h)->word);
  return is_live(h, word) ? word : OBJECT_DONE | OBJECT_FAILED;
}

// Takes a slot with a zeroed payload, and gives it the word's lower bits.
async_handle object_create(uint64_t state);
void object_recycle(struct mailbox *box, async_handle h);
void object_add_refs(async_handle h, int64_t count);
void object_drop_refs(async_handle h, int64_t count);
void object_complete(async_handle h, bool failed);
void object_unpin(async_handle h);
// Like object_await, but the object will arrive at a group.
uint64_t object_join(async_handle h, async_handle group);

async_handle group_create(int64_t size);
int64_t group_add(async_handle group, async_handle member);
void group_arrive(async_handle group, uint64_t members, bool failed);
bool group_failed(async_handle group);
// Counts the members that were never added as done and failed.
void group_abandon(async_handle group);

// Failures whose request has not been posted yet.
extern uint64_t failures_in_flight;

#pragma GCC visibility pop

#endif
