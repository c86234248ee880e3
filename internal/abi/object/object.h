// Tokens, values and groups as C sees them: handles, reference counts and waiters.
//
// An object's state is one word. Each change is one compare-and-swap that also checks
// the handle's generation, so a stale handle changes nothing.

#ifndef CUASYNC_OBJECT_H
#define CUASYNC_OBJECT_H

#include <stdbool.h>
#include <stdint.h>

#define LOAD(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define STORE(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
// On failure, old receives the present value.
#define REPLACE(p, old, new) \
  __atomic_compare_exchange_n(p, &(old), new, false, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE)
#define RARELY(x) __builtin_expect(!!(x), 0)

// A cache line, with the adjacent one that x86 prefetches.
#define OWN_LINE __attribute__((aligned(128)))

static inline void spin_pause(void) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("isb");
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

// A handle is generation << GENERATION_SHIFT | index. Generations start at 1.
typedef uint64_t async_handle;

// The lowest bits of an object's word. A stale handle reads as done and failed.
#define OBJECT_DONE 1ull
#define OBJECT_FAILED 2ull

// What to do once an object is done. Objects only keep it; its meaning is package task's.
struct continuation {
  uintptr_t resume, argument;
  uint32_t mode;
};

// The values of resume that objects act on themselves, with what the argument then is.
enum {
  RESUME_GROUP = 1, // a group that the object is a member of
  RESUME_THREAD,    // the word that a blocked thread sleeps on
};

#pragma GCC visibility push(hidden)

async_handle object_create_token(void);
async_handle object_create_value(int64_t size);
async_handle object_create_group(int64_t size);
void object_complete(async_handle h, bool failed);
void object_drop_refs(async_handle h, int64_t count);
uint64_t object_state(async_handle h);
// For a group, a word that is not zero while members are pending. Spinning on it does not
// slow down the members, as spinning on object_state would. Null for other objects.
const uint64_t *object_busy_word(async_handle h);

// Returns 0 if the continuation will be released when the object is done. If it is done
// already, this returns its state and keeps nothing.
uint64_t object_await(async_handle h, uintptr_t resume, uintptr_t argument, uint32_t mode);

// Waiters that were released together, oldest first. Zero is the empty list.
typedef uint32_t waiter_list;
// Removes the first waiter of a list that is not empty.
struct continuation waiter_take(waiter_list *list);

// Set by package task before the first object exists.
extern bool object_tracing;

// Package task defines these. The completing thread calls them, under no lock.
void waiting_thread_released(uint32_t *word);
void waiters_released(async_handle h, waiter_list list);
void trace_completing(async_handle h);
void trace_joining(async_handle member);

#pragma GCC visibility pop

#endif
