// Hands out slots. Each thread caches some, and trades half a cache at a time with
// one depot, so threads that only create or only free stay balanced.

#include <pthread.h>
#include <sys/mman.h>

#include "slots.h"

struct slot *slot_chunks[MAX_CHUNKS];
uint64_t slot_count OWN_LINE;
struct slot no_slot;

enum { MAX_SLOTS = MAX_CHUNKS * CHUNK_SLOTS };

static struct {
  pthread_mutex_t lock;
  struct {
    uint32_t *indexes;
    size_t count, capacity;
  } lists[SIZES];
} OWN_LINE depot = {.lock = PTHREAD_MUTEX_INITIALIZER};

__thread struct cache own_caches[SIZES] __attribute__((tls_model("initial-exec")));
static pthread_key_t caches_key;

static void to_depot(bool group, size_t count) {
  typeof(*depot.lists) *list = &depot.lists[group];
  own_caches[group].next -= count;
  pthread_mutex_lock(&depot.lock);
  if (list->count + count > list->capacity) {
    list->capacity = 2 * (list->count + count);
    list->indexes = reallocarray(list->indexes, list->capacity, sizeof(uint32_t));
    if (!list->indexes) give_up("out of memory for the list of free async objects");
  }
  memcpy(list->indexes + list->count, own_caches[group].next, count * sizeof(uint32_t));
  list->count += count;
  pthread_mutex_unlock(&depot.lock);
}

static void forget_caches(void) { memset(own_caches, 0, sizeof own_caches); }

static void thread_ends(void *indexes) {
  for (int group = 0; group < SIZES; group++)
    if (own_caches[group].next != own_caches[group].lowest) to_depot(group, own_caches[group].next - own_caches[group].lowest);
  forget_caches();
  free(indexes);
}

static __attribute__((constructor)) void watch_threads(void) {
  pthread_key_create(&caches_key, thread_ends);
  pthread_atfork(NULL, NULL, forget_caches); // A forked child is thus stopped on its next use.
}

static void make_caches(void) {
  CUASYNC_ENTER();
  uint32_t *indexes = malloc(sizeof(uint32_t[SIZES][2 * BATCH]));
  if (!indexes || pthread_setspecific(caches_key, indexes)) give_up("out of memory for a thread's async objects");
  for (int group = 0; group < SIZES; group++, indexes += 2 * BATCH)
    own_caches[group] = (struct cache){indexes, indexes, indexes + 2 * BATCH};
}

static void take_new_slots(struct cache *cache, int slots_each) {
  uint64_t first = slot_count;
  if (first == MAX_SLOTS)
    give_up("more than %d tokens, values, groups and waiters are alive; was the program lowered with a "
            "reference-counting pass?", MAX_SLOTS);
  if (first % CHUNK_SLOTS == 0) {
    void *chunk = mmap(NULL, sizeof(struct slot[CHUNK_SLOTS]), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (chunk == MAP_FAILED) give_up("out of memory with %lu async objects alive", first);
    slot_chunks[first / CHUNK_SLOTS] = chunk;
  }
  for (int i = BATCH - slots_each; i >= 0 && first + i; i -= slots_each) {
    *cache->next++ = first + i;
    slot_at(first + i)->word = 1ull << GENERATION_SHIFT;
  }
  STORE(&slot_count, first + BATCH);
}

void cache_refill(bool group) {
  struct cache *cache = &own_caches[group];
  typeof(*depot.lists) *list = &depot.lists[group];
  if (!cache->lowest) make_caches();
  pthread_mutex_lock(&depot.lock);
  size_t count = list->count < BATCH ? list->count : BATCH;
  if (count) {
    list->count -= count;
    cache->next = mempcpy(cache->next, list->indexes + list->count, count * sizeof(uint32_t));
  } else {
    take_new_slots(cache, group ? GROUP_SLOTS : 1);
  }
  pthread_mutex_unlock(&depot.lock);
  // Another core has probably freed them.
  for (uint32_t *at = cache->next; at > cache->lowest;) prefetch_to_write(slot_at(*--at));
}

void cache_spill(bool group) { own_caches[group].lowest ? to_depot(group, BATCH) : make_caches(); }
