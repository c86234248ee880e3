// Hands out object slots. Each mailbox caches some, and trades half a cache at a
// time with one depot, so threads that only create or only free stay balanced.

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "async_internal.h"

struct object *object_chunks[MAX_CHUNKS];
uint64_t object_count __attribute__((aligned(128)));
struct object no_object;

enum { BATCH = CACHED_SLOTS / 2, MAX_OBJECTS = MAX_CHUNKS * CHUNK_OBJECTS };

static struct {
  pthread_mutex_t lock;
  uint32_t *slots;
  size_t count, capacity;
} __attribute__((aligned(128))) depot = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void take_new_slots(uint32_t *slots) {
  uint64_t first = object_count;
  if (first == MAX_OBJECTS)
    give_up("more than %d tokens, values and groups are alive; was the program lowered with a "
            "reference-counting pass?", MAX_OBJECTS);
  if (first % CHUNK_OBJECTS == 0) {
    void *chunk = mmap(NULL, CHUNK_OBJECTS * sizeof(struct object), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk == MAP_FAILED) give_up("out of memory with %lu async objects alive", first);
    object_chunks[first / CHUNK_OBJECTS] = chunk;
  }
  for (int i = 0; i < BATCH; i++) {
    slots[BATCH - 1 - i] = first + i;
    object_at(first + i)->word = 1ull << GENERATION_SHIFT;
  }
  STORE(&object_count, first + BATCH);
}

static __attribute__((noinline)) void refill(struct mailbox *box) {
  pthread_mutex_lock(&depot.lock);
  if (depot.count) {
    depot.count -= BATCH;
    memcpy(box->cache, depot.slots + depot.count, sizeof(uint32_t[BATCH]));
  } else {
    take_new_slots(box->cache);
  }
  pthread_mutex_unlock(&depot.lock);
  box->cached = BATCH;
}

static __attribute__((noinline)) void spill(struct mailbox *box) {
  box->cached -= BATCH;
  pthread_mutex_lock(&depot.lock);
  if (depot.count == depot.capacity) {
    depot.capacity = 2 * depot.capacity + BATCH;
    depot.slots = reallocarray(depot.slots, depot.capacity, sizeof(uint32_t));
    if (!depot.slots) give_up("out of memory for the list of free async objects");
  }
  memcpy(depot.slots + depot.count, box->cache + box->cached, sizeof(uint32_t[BATCH]));
  depot.count += BATCH;
  pthread_mutex_unlock(&depot.lock);
}

async_handle object_create(uint64_t state) {
  struct mailbox *box = my_mailbox();
  if (RARELY(!box->cached)) refill(box);
  uint32_t index = box->cache[--box->cached];
  // Another core may have freed the slots that come next.
  if (box->cached >= 4) __builtin_prefetch(object_at(box->cache[box->cached - 4]), 1);

  struct object *o = object_at(index);
  uint64_t generation = LOAD(&o->word);
  o->waiters = 0;
  memset(&o->payload, 0, sizeof o->payload);
  STORE(&o->word, generation | state | (async_tracing ? OBJECT_WATCHED : 0));
  return generation | index;
}

void object_recycle(struct mailbox *box, async_handle h) {
  struct object *o = object_at(h & INDEX_MASK);
  if ((LOAD(&o->word) & KIND_MASK) == KIND_LARGE_VALUE) free(o->payload.storage);
  uint64_t generation = (h | INDEX_MASK) + 1;
  STORE(&o->word, generation);
  // Giving up 32 bytes after a million uses keeps old handles stale for good.
  if (RARELY(!generation)) return;
  if (RARELY(box->cached == CACHED_SLOTS)) spill(box);
  box->cache[box->cached++] = h & INDEX_MASK;
}

void object_recycle_to(uintptr_t box, async_handle h) { object_recycle((struct mailbox *)box, h); }
