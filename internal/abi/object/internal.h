// The layout of objects, which this package's C and Go files share.

#ifndef CUASYNC_OBJECT_INTERNAL_H
#define CUASYNC_OBJECT_INTERNAL_H

#include <stddef.h>

#include "../process/process.h"
#include "object.h"

// An object's word, from the lowest bit: flags, its kind, references and its generation.
// The slot is reused once the object is done and has no references.
#define OBJECT_AWAITED 4ull // waiters is not empty
#define OBJECT_WATCHED 8ull // Go must hear of the completion
#define OBJECT_MEMBER 16ull // group is set
// A thread is using waiters or group, for a few instructions. Nobody else changes the
// word meanwhile, so a plain store unlocks it.
#define OBJECT_LOCKED 32ull
#define KIND_TOKEN 0ull
#define KIND_VALUE 64ull
#define KIND_LARGE_VALUE 128ull
#define KIND_GROUP 192ull
#define KIND_MASK 192ull
#define ONE_REF (1ull << 18)
#define GENERATION_SHIFT 44
#define INDEX_MASK ((1ull << GENERATION_SHIFT) - 1)
#define REF_MASK (INDEX_MASK + 1 - ONE_REF)

// A slot holds an object, or one waiter of an object.
struct slot {
  uint64_t word;       // never live in a waiter
  waiter_list waiters; // newest first; in a waiter, the next one
  union {
    uint32_t group; // the index of an object's first group; any others are waiters
    uint32_t mode;  // of a waiter
  };
  union {
    unsigned char bytes[16]; // of a KIND_VALUE
    struct {                 // of a KIND_LARGE_VALUE
      void *storage;
      bool owns_memref; // the storage starts with a pointer to free
    };
    struct {
      uint64_t count;
      int64_t size;
    } members;
    struct {
      uintptr_t resume, argument;
    } waiter;
  } payload;
};

// A group takes several slots, so that those who count references, add, finish and
// spin each have a cache line. Only the first slot's word is ever live. The count
// of members added has the generation on top, so that a stale add cannot succeed.
enum { GROUP_ADDED = 2, GROUP_PENDING = 4, GROUP_BUSY = 6, GROUP_SLOTS = 8 };

// Slots lie in chunks that are never unmapped, so any handle is safe to look at.
#define CHUNK_SLOTS 65536
#define MAX_CHUNKS 4096

#pragma GCC visibility push(hidden)

// Go reads these too.
__attribute__((visibility("default"))) extern struct slot *slot_chunks[MAX_CHUNKS];
__attribute__((visibility("default"))) extern uint64_t slot_count; // in use or free

// Stands for every handle that names no slot. Its word is never live.
extern struct slot no_slot;

static inline struct slot *slot_at(uint64_t index) { return &slot_chunks[index / CHUNK_SLOTS][index % CHUNK_SLOTS]; }

static inline struct slot *slot_of(async_handle h) {
  uint64_t index = h & INDEX_MASK;
  return RARELY(index >= LOAD(&slot_count)) ? &no_slot : slot_at(index);
}

static inline bool is_live(async_handle h, uint64_t word) {
  return !((h ^ word) >> GENERATION_SHIFT) && (word & REF_MASK);
}

static inline bool is_group(uint64_t word) { return (word & KIND_MASK) == KIND_GROUP; }

enum { STALE = OBJECT_DONE | OBJECT_FAILED };

static inline uint64_t state_of(async_handle h, struct slot *o) {
  uint64_t word = LOAD(&o->word);
  return is_live(h, word) ? word : STALE;
}

__attribute__((cold)) uint64_t wait_until_unlocked(struct slot *o);

// Loads the word for a change.
static inline uint64_t load_unlocked(struct slot *o) {
  uint64_t word = LOAD(&o->word);
  return RARELY(word & OBJECT_LOCKED) ? wait_until_unlocked(o) : word;
}

// Changes a pending object's word to next, which is done, and tells all who wait.
// It returns false, and does nothing, if the word has changed meanwhile.
bool object_try_finish(async_handle h, uint64_t word, uint64_t next);
// Like object_await, but the object will arrive at the group with this index.
uint64_t object_join(async_handle h, uint32_t group);
// Like object_await, but Go will hear of it.
uint64_t object_watch(async_handle h);

void group_mark_failed(uint32_t group);
void group_arrive(async_handle member, uint32_t group);
// Counts the members that were never added as done and failed.
void group_abandon(async_handle group);

#pragma GCC visibility pop

#endif
