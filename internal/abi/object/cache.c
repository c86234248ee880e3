#include "cache.h"

#include <pthread.h>
#include <sys/mman.h>

struct slot *slot_chunks[MAX_CHUNKS];
uint64_t slot_count OWN_LINE;
struct slot no_slot;

enum { MAX_SLOTS = MAX_CHUNKS * CHUNK_SLOTS };

static struct {
  pthread_mutex_t lock;
  struct {
    void *items; // indexes take 32 bits here, as there may be millions
    size_t count, capacity;
  } lists[CACHES];
} OWN_LINE depot = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct cache no_caches[CACHES];
__thread struct cache *own_caches __attribute__((tls_model("initial-exec"))) = no_caches;
static pthread_key_t caches_key;

struct caches {
  struct cache caches[CACHES];
  uintptr_t items[CACHES][2 * BATCH];
};

static void *map_zeroes(size_t bytes) {
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) give_up("out of memory with %lu async objects alive", slot_count);
  return memory;
}

static void to_depot(int kind, size_t count) {
  typeof(*depot.lists) *list = &depot.lists[kind];
  own_caches[kind].next -= count;
  pthread_mutex_lock(&depot.lock);
  if (list->count + count > list->capacity) {
    list->capacity = 2 * (list->count + count);
    list->items = reallocarray(list->items, list->capacity, kind < SMALLEST_FRAMES ? sizeof(uint32_t) : sizeof(uintptr_t));
    if (!list->items) give_up("out of memory for the list of free async objects");
  }
  const uintptr_t *from = own_caches[kind].next;
  if (kind >= SMALLEST_FRAMES) memcpy((uintptr_t *)list->items + list->count, from, count * sizeof *from);
  else for (size_t i = 0; i < count; i++) ((uint32_t *)list->items)[list->count + i] = from[i];
  list->count += count;
  pthread_mutex_unlock(&depot.lock);
}

static void forget_caches(void) { own_caches = no_caches; }

static void thread_ends(void *caches) {
  if (in_forked_child) return;
  for (int kind = 0; kind < CACHES; kind++)
    if (own_caches[kind].next != own_caches[kind].lowest) to_depot(kind, own_caches[kind].next - own_caches[kind].lowest);
  forget_caches();
  munmap(caches, sizeof(struct caches));
}

static __attribute__((constructor)) void watch_threads(void) {
  pthread_key_create(&caches_key, thread_ends);
  pthread_atfork(NULL, NULL, forget_caches); // A forked child is thus stopped on its next use.
}

static void make_caches(void) {
  CUASYNC_ENTER();
  struct caches *made = map_zeroes(sizeof *made);
  for (int kind = 0; kind < CACHES; kind++)
    made->caches[kind] = (struct cache){made->items[kind], made->items[kind], made->items[kind] + 2 * BATCH};
  own_caches = made->caches;
  pthread_setspecific(caches_key, made);
}

static void make_slots(struct cache *cache, int slots_each) {
  uint64_t first = slot_count;
  if (first == MAX_SLOTS)
    give_up("more than %d tokens, values, groups and waiters are alive; was the program lowered with a "
            "reference-counting pass?", MAX_SLOTS);
  if (first % CHUNK_SLOTS == 0) slot_chunks[first / CHUNK_SLOTS] = map_zeroes(sizeof(struct slot[CHUNK_SLOTS]));
  for (int i = BATCH - slots_each; i >= 0 && first + i; i -= slots_each) {
    *cache->next++ = first + i;
    slot_at(first + i)->word = 1ull << GENERATION_SHIFT;
  }
  STORE(&slot_count, first + BATCH);
}

static void make_frames(struct cache *cache, size_t size) {
  char *frames = map_zeroes(BATCH * size);
  for (int i = BATCH; i-- > 0;) *cache->next++ = (uintptr_t)(frames + i * size);
}

void cache_refill(int kind) {
  if (own_caches == no_caches) make_caches();
  struct cache *cache = &own_caches[kind];
  typeof(*depot.lists) *list = &depot.lists[kind];
  pthread_mutex_lock(&depot.lock);
  size_t count = list->count < BATCH ? list->count : BATCH;
  if (count) {
    list->count -= count;
    if (kind >= SMALLEST_FRAMES) memcpy(cache->next, (uintptr_t *)list->items + list->count, count * sizeof *cache->next);
    else for (size_t i = 0; i < count; i++) cache->next[i] = ((uint32_t *)list->items)[list->count + i];
    cache->next += count;
  } else if (kind < SMALLEST_FRAMES) {
    make_slots(cache, kind == GROUPS ? GROUP_SLOTS : 1);
  } else {
    make_frames(cache, (kind - SMALLEST_FRAMES + 1) * FRAME_STEP);
  }
  pthread_mutex_unlock(&depot.lock);
  // Another core has probably freed them.
  for (uintptr_t *at = cache->next; at-- > cache->lowest;)
    prefetch_to_write(kind < SMALLEST_FRAMES ? (void *)slot_at(*at) : (void *)*at);
}

void cache_spill(int kind) { own_caches == no_caches ? make_caches() : to_depot(kind, BATCH); }
