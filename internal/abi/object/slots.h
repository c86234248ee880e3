// Taking and giving back slots, through the calling thread's caches.

#ifndef CUASYNC_SLOTS_H
#define CUASYNC_SLOTS_H

#include <stdlib.h>
#include <string.h>

#include "internal.h"

enum { BATCH = 256 }; // slots traded with the depot at a time

// There are two sizes, each with its own cache: one slot, and a group's slots.
enum { SIZES = 2 };

// An empty or a full cache needs the depot. A thread begins with one that is both.
struct cache {
  uint32_t *next, *lowest, *end;
};

#pragma GCC visibility push(hidden)
extern __thread struct cache own_caches[SIZES] __attribute__((tls_model("initial-exec")));
void cache_refill(bool group);
void cache_spill(bool group);
#pragma GCC visibility pop

// Returns an index, which is never 0.
static inline uint32_t slot_take(bool group) {
  struct cache *cache = &own_caches[group];
  if (RARELY(cache->next == cache->lowest)) cache_refill(group);
  return *--cache->next;
}

static inline void slot_give(uint32_t index, bool group) {
  struct cache *cache = &own_caches[group];
  if (RARELY(cache->next == cache->end)) cache_spill(group);
  *cache->next++ = index;
}

// Takes a slot with a zeroed payload, and gives its word these lower bits.
static inline async_handle object_create(uint64_t state) {
  uint32_t index = slot_take(is_group(state));
  struct slot *o = slot_at(index);
  uint64_t generation = LOAD(&o->word);
  o->waiters = 0;
  memset(&o->payload, 0, sizeof o->payload);
  STORE(&o->word, generation | state);
  return generation | index;
}

static inline void object_recycle(async_handle h, struct slot *o, uint64_t word) {
  if (RARELY((word & KIND_MASK) == KIND_LARGE_VALUE)) free(o->payload.storage);
  uint64_t generation = (h | INDEX_MASK) + 1;
  STORE(&o->word, generation);
  // Giving up a slot after a million uses keeps old handles stale for good.
  if (RARELY(is_group(word)) && generation) slot_give(h, true);
  else if (generation) slot_give(h, false);
}

#endif
