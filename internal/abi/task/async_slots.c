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

// There is one list for each kind of cache.
static struct {
  pthread_mutex_t lock;
  struct {
    uint32_t *indexes;
    size_t count, capacity;
  } lists[2];
} __attribute__((aligned(128))) depot = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void take_new_slots(struct slot_cache *cache, int slots_each) {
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
  for (int i = BATCH - slots_each; i >= 0; i -= slots_each) {
    cache->indexes[cache->count++] = first + i;
    object_at(first + i)->word = 1ull << GENERATION_SHIFT;
  }
  STORE(&object_count, first + BATCH);
}

static __attribute__((noinline)) void refill(struct slot_cache *cache, bool groups) {
  typeof(*depot.lists) *list = &depot.lists[groups];
  pthread_mutex_lock(&depot.lock);
  if (list->count) {
    list->count -= cache->count = BATCH;
    memcpy(cache->indexes, list->indexes + list->count, sizeof(uint32_t[BATCH]));
  } else {
    take_new_slots(cache, groups ? GROUP_SLOTS : 1);
  }
  pthread_mutex_unlock(&depot.lock);
}

static __attribute__((noinline)) void spill(struct slot_cache *cache, bool groups) {
  typeof(*depot.lists) *list = &depot.lists[groups];
  cache->count -= BATCH;
  pthread_mutex_lock(&depot.lock);
  if (list->count == list->capacity) {
    list->capacity = 2 * list->capacity + BATCH;
    list->indexes = reallocarray(list->indexes, list->capacity, sizeof(uint32_t));
    if (!list->indexes) give_up("out of memory for the list of free async objects");
  }
  memcpy(list->indexes + list->count, cache->indexes + cache->count, sizeof(uint32_t[BATCH]));
  list->count += BATCH;
  pthread_mutex_unlock(&depot.lock);
}

async_handle object_create(uint64_t state) {
  struct mailbox *box = my_mailbox();
  bool group = is_group(state);
  struct slot_cache *cache = &box->caches[group];
  if (RARELY(!cache->count)) refill(cache, group);
  uint32_t index = cache->indexes[--cache->count];
  // Another core may have freed the slots that come next.
  if (cache->count >= 4) prefetch_to_write(object_at(cache->indexes[cache->count - 4]));

  struct object *o = object_at(index);
  uint64_t generation = LOAD(&o->word);
  o->waiters = 0;
  memset(&o->payload, 0, sizeof o->payload);
  STORE(&o->word, generation | state | (async_tracing ? OBJECT_WATCHED : 0));
  return generation | index;
}

void object_recycle(struct mailbox *box, async_handle h) {
  struct object *o = object_at(h & INDEX_MASK);
  uint64_t word = LOAD(&o->word);
  if ((word & KIND_MASK) == KIND_LARGE_VALUE) free(o->payload.storage);
  uint64_t generation = (h | INDEX_MASK) + 1;
  STORE(&o->word, generation);
  // Giving up a slot after a million uses keeps old handles stale for good.
  if (RARELY(!generation)) return;
  struct slot_cache *cache = &box->caches[is_group(word)];
  if (RARELY(cache->count == CACHED_SLOTS)) spill(cache, is_group(word));
  cache->indexes[cache->count++] = h & INDEX_MASK;
}

void object_recycle_to(uintptr_t box, async_handle h) { object_recycle((struct mailbox *)box, h); }
