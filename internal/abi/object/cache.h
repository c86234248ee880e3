// Each thread's caches of free slots and frames. A cache trades half of its capacity at a
// time with one depot, so threads that only create or only free stay balanced.

#ifndef CUASYNC_CACHE_H
#define CUASYNC_CACHE_H

#include <stdlib.h>
#include <string.h>

#include "internal.h"

// A cache holds the indexes of single slots or of groups' slots, or the addresses of frames
// of one size.
enum { FRAME_STEP = 64, FRAME_SIZES = 8 };
enum { SLOTS, GROUPS, SMALLEST_FRAMES, CACHES = SMALLEST_FRAMES + FRAME_SIZES };

enum { BATCH = 256 };

// An empty or a full cache needs the depot. A thread begins with one that is both.
struct cache {
  uintptr_t *next, *lowest, *end;
};

#pragma GCC visibility push(hidden)
extern __thread struct cache *own_caches __attribute__((tls_model("initial-exec")));
void cache_refill(int kind);
void cache_spill(int kind);
#pragma GCC visibility pop

// It never returns 0.
static inline uintptr_t cache_take(int kind) {
  if (RARELY(own_caches[kind].next == own_caches[kind].lowest)) cache_refill(kind);
  return *--own_caches[kind].next;
}

static inline void cache_give(int kind, uintptr_t item) {
  if (RARELY(own_caches[kind].next == own_caches[kind].end)) cache_spill(kind);
  *own_caches[kind].next++ = item;
}

// Takes a slot with a zeroed payload, and gives its word these lower bits.
static inline async_handle object_create(uint64_t state) {
  uint32_t index = cache_take(is_group(state) ? GROUPS : SLOTS);
  struct slot *o = slot_at(index);
  uint64_t generation = LOAD(&o->word);
  o->waiters = 0;
  memset(&o->payload, 0, sizeof o->payload);
  STORE(&o->word, generation | state);
  return generation | index;
}

static inline void object_recycle(async_handle h, struct slot *o, uint64_t word) {
  if (RARELY((word & KIND_MASK) == KIND_LARGE_VALUE)) {
    if (o->payload.owns_memref) free(*(void **)o->payload.storage);
    free(o->payload.storage);
  }
  uint64_t generation = (h | INDEX_MASK) + 1;
  STORE(&o->word, generation);
  // Giving up a slot after a million uses keeps old handles stale for good.
  if (generation) cache_give(is_group(word) ? GROUPS : SLOTS, h & INDEX_MASK);
}

#endif
