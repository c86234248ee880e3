// Hands out slots. Each thread caches some, and trades half a cache at a time with
// one depot, so threads that only create or only free stay balanced.

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "internal.h"

struct slot *slot_chunks[MAX_CHUNKS];
uint64_t slot_count OWN_LINE;
struct slot no_slot;

enum { BATCH = 256, MAX_SLOTS = MAX_CHUNKS * CHUNK_SLOTS };

// There are two sizes, each with its own caches: one slot, and a group's slots.
enum { SIZES = 2 };

struct cache {
  uint32_t count;
  uint32_t indexes[2 * BATCH];
};

struct caches {
  struct cache sizes[SIZES];
  struct caches *next_unused;
};

static struct {
  pthread_mutex_t lock;
  struct {
    uint32_t *indexes;
    size_t count, capacity;
  } lists[SIZES];
  struct caches *unused; // of threads that have ended
} OWN_LINE depot = {.lock = PTHREAD_MUTEX_INITIALIZER};

static __thread struct caches *own_caches __attribute__((tls_model("initial-exec")));
static pthread_key_t caches_key;

static void thread_ends(void *caches) {
  own_caches = NULL;
  if (in_forked_child) return;
  pthread_mutex_lock(&depot.lock);
  ((struct caches *)caches)->next_unused = depot.unused;
  depot.unused = caches;
  pthread_mutex_unlock(&depot.lock);
}

// A forked child is thus stopped on its next use.
static void after_fork(void) { own_caches = NULL; }

static __attribute__((constructor)) void watch_threads(void) {
  pthread_key_create(&caches_key, thread_ends);
  pthread_atfork(NULL, NULL, after_fork);
}

static void *map_zeroes(size_t bytes) {
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) give_up("out of memory with %lu async objects alive", slot_count);
  return memory;
}

static __attribute__((noinline)) void take_caches(void) {
  CUASYNC_ENTER();
  pthread_mutex_lock(&depot.lock);
  if ((own_caches = depot.unused)) depot.unused = own_caches->next_unused;
  pthread_mutex_unlock(&depot.lock);
  if (!own_caches) own_caches = map_zeroes(sizeof *own_caches);
  pthread_setspecific(caches_key, own_caches);
}

static inline struct cache *cache_for(bool group) {
  if (RARELY(!own_caches)) take_caches();
  return &own_caches->sizes[group];
}

static void take_new_slots(struct cache *cache, int slots_each) {
  uint64_t first = slot_count;
  if (first == MAX_SLOTS)
    give_up("more than %d tokens, values, groups and waiters are alive; was the program lowered with a "
            "reference-counting pass?", MAX_SLOTS);
  if (first % CHUNK_SLOTS == 0) slot_chunks[first / CHUNK_SLOTS] = map_zeroes(sizeof(struct slot[CHUNK_SLOTS]));
  for (int i = BATCH - slots_each; i >= 0 && first + i; i -= slots_each) {
    cache->indexes[cache->count++] = first + i;
    slot_at(first + i)->word = 1ull << GENERATION_SHIFT;
  }
  STORE(&slot_count, first + BATCH);
}

static __attribute__((noinline)) void refill(struct cache *cache, bool group) {
  typeof(*depot.lists) *list = &depot.lists[group];
  pthread_mutex_lock(&depot.lock);
  if (list->count) {
    list->count -= cache->count = BATCH;
    memcpy(cache->indexes, list->indexes + list->count, sizeof(uint32_t[BATCH]));
  } else {
    take_new_slots(cache, group ? GROUP_SLOTS : 1);
  }
  pthread_mutex_unlock(&depot.lock);
}

static __attribute__((noinline)) void spill(struct cache *cache, bool group) {
  typeof(*depot.lists) *list = &depot.lists[group];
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

static inline uint32_t take(bool group) {
  struct cache *cache = cache_for(group);
  if (RARELY(!cache->count)) refill(cache, group);
  uint32_t index = cache->indexes[--cache->count];
  // Another core may have freed the slots that come next.
  if (cache->count >= 4) prefetch_to_write(slot_at(cache->indexes[cache->count - 4]));
  return index;
}

static inline void give(uint32_t index, bool group) {
  struct cache *cache = cache_for(group);
  if (RARELY(cache->count == 2 * BATCH)) spill(cache, group);
  cache->indexes[cache->count++] = index;
}

uint32_t slot_take(void) { return take(false); }
void slot_give(uint32_t index) { give(index, false); }

async_handle object_create(uint64_t state) {
  uint32_t index = take(is_group(state));
  struct slot *o = slot_at(index);
  uint64_t generation = LOAD(&o->word);
  o->waiters = 0;
  memset(&o->payload, 0, sizeof o->payload);
  STORE(&o->word, generation | state);
  return generation | index;
}

void object_recycle(async_handle h) {
  struct slot *o = slot_at(h & INDEX_MASK);
  uint64_t word = LOAD(&o->word);
  if ((word & KIND_MASK) == KIND_LARGE_VALUE) free(o->payload.storage);
  uint64_t generation = (h | INDEX_MASK) + 1;
  STORE(&o->word, generation);
  // Giving up a slot after a million uses keeps old handles stale for good.
  if (generation) give(h & INDEX_MASK, is_group(word));
}
