// The entry points for modules and launches.
//
// Lowered code looks its kernel up before every launch. Each thread remembers
// Go's answers, so that a repeat of both calls stays in C and shares no lock.

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "_cgo_export.h"
#include "../process/process.h"
#include "gpu.h"

// The two functions of a repeated launch start on a cache line. Left where the linker put
// them, they took 25 to 29 ns in make bench-launch on an AMD EPYC, depending on the build.
#define LAUNCH_ENTRY __attribute__((aligned(64)))

#define CACHE_BITS 8
#define CACHE_SIZE (1 << CACHE_BITS)

struct lookup {
  gpu_handle module, function;
  uint64_t unloads;
  char *name;
};

struct gpu_caches {
  struct lookup lookups[CACHE_SIZE];
  struct gpu_permit permits[CACHE_SIZE];
};

uint64_t gpu_unloads;

static pthread_key_t caches_key;

static void free_caches(void *pointer) {
  struct gpu_caches *caches = pointer;
  for (int i = 0; i < CACHE_SIZE; i++) free(caches->lookups[i].name);
  free(caches);
  gpu_thread.caches = NULL;
}

static void create_key(void) {
  if (pthread_key_create(&caches_key, free_caches)) give_up("the process has no thread-specific keys left");
}

static __attribute__((cold)) struct gpu_caches *create_caches(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_key);
  struct gpu_caches *caches = calloc(1, sizeof *caches);
  if (!caches || pthread_setspecific(caches_key, caches)) give_up("out of host memory for a thread's kernel cache");
  return gpu_thread.caches = caches;
}

static inline struct gpu_caches *my_caches(void) {
  struct gpu_caches *caches = gpu_thread.caches;
  return caches ? caches : create_caches();
}

static inline uint64_t unloads(void) { return __atomic_load_n(&gpu_unloads, __ATOMIC_ACQUIRE); }

gpu_handle mgpuModuleLoad(void *image, size_t bytes) {
  CUASYNC_ENTER();
  return goLoadModule(image, bytes, -1, default_device);
}

// Callers newer than LLVM 22 pass the size too. It is not needed, as PTX ends in NUL.
gpu_handle mgpuModuleLoadJIT(void *ptx, int opt_level) {
  CUASYNC_ENTER();
  return goLoadModule(ptx, 0, opt_level, default_device);
}

void mgpuModuleUnload(gpu_handle module) {
  if (in_forked_child) return; // A global destructor, in a child that only exits.
  goUnloadModule(module);
  __atomic_add_fetch(&gpu_unloads, 1, __ATOMIC_RELEASE);
}

LAUNCH_ENTRY gpu_handle mgpuModuleGetFunction(gpu_handle module, char *name) {
  if (!name) {
    misuse("mgpuModuleGetFunction: the name is null");
    return 0;
  }
  const uint64_t golden_ratio = 0x9E3779B97F4A7C15;
  struct lookup *known = &my_caches()->lookups[((uintptr_t)name + module) * golden_ratio >> (64 - CACHE_BITS)];
  uint64_t now = unloads();
  // The text is compared since a caller may put another name at the same address.
  if (known->module == module && known->unloads == now && known->name && strcmp(known->name, name) == 0)
    return known->function;

  CUASYNC_ENTER();
  gpu_handle function = goGetFunction(module, name);
  if (function) {
    free(known->name);
    *known = (struct lookup){module, function, now, strdup(name)};
  }
  return function;
}

static inline bool take_lease(struct gpu_slot *slot, gpu_handle stream) {
  uint64_t word = __atomic_load_n(&slot->word, __ATOMIC_RELAXED), state = word & LEASE_MASK;
  return word - state == stream && (state == LEASE_IDLE || state == LEASE_ACTIVE) &&
         lease_move(slot, word, stream | LEASE_LOCKED);
}

// Counts a launch, and notes the function as a suspect for a later fault. The last place has the latest.
static inline void note_launch(struct gpu_slot *slot, gpu_handle function) {
  uint32_t i = 0;
  slot->launches++;
  while (i < slot->launched && slot->functions[i] != function) i++;
  if (i == slot->launched) {
    if (i < LEASE_FUNCTIONS) slot->launched++;
    slot->functions[slot->launched - 1] = function;
  }
}

LAUNCH_ENTRY void mgpuLaunchKernel(gpu_handle function, intptr_t gx, intptr_t gy, intptr_t gz, intptr_t bx, intptr_t by,
                      intptr_t bz, int32_t shared_bytes, gpu_handle stream, void **params, void **extra,
                      size_t count) {
  CUASYNC_ENTER();
  stream = gpu_stream(stream);
  struct gpu_slot *slot = &gpu_slots[gpu_slot_of(stream)];
  struct gpu_permit *p = &my_caches()->permits[(function >> GPU_SERIAL_SHIFT) % CACHE_SIZE];
  uint64_t now = unloads();
  // The driver checks the sizes. If it refuses, Go tries again and says why.
  bool permitted = p->function == function && p->unloads == now && p->device == gpu_device_of(stream) &&
                   (uint64_t)(gx | gy | gz | bx | by | bz) <= UINT32_MAX && (uint32_t)shared_bytes <= p->max_shared_bytes &&
                   !extra && (params || !p->param_count) && (!count || count >= p->param_count);
  if (permitted && take_lease(slot, stream)) {
    const uint32_t shape[7] = {gx, gy, gz, bx, by, bz, shared_bytes};
    bool launched = slot->launches < slot->room &&
                    slot->launch(slot->context, p->driver_function, slot->driver_stream, shape, params) == 0;
    if (launched) note_launch(slot, function);
    __atomic_store_n(&slot->word, stream | LEASE_ACTIVE, __ATOMIC_RELEASE);
    if (launched) return;
  }
  struct gpu_launch launch = {function, stream, {gx, gy, gz}, {bx, by, bz}, {0}, shared_bytes,
                              .params = params, .extra = extra, .count = count, .unloads = now};
  WAIT_WHILE(goLaunch(&launch, permitted || waited ? NULL : p)); // After a wait, p may be another thread's.
}

// MLIR's own wrapper declares a count as well, but lowered code does not pass one.
void mgpuLaunchClusterKernel(gpu_handle function, intptr_t cx, intptr_t cy, intptr_t cz, intptr_t gx, intptr_t gy,
                             intptr_t gz, intptr_t bx, intptr_t by, intptr_t bz, int32_t shared_bytes,
                             gpu_handle stream, void **params, void **extra) {
  CUASYNC_ENTER();
  struct gpu_launch launch = {function, gpu_stream(stream), {gx, gy, gz}, {bx, by, bz}, {cx, cy, cz}, shared_bytes,
                              .params = params, .extra = extra};
  WAIT_WHILE(goLaunch(&launch, NULL));
}

void mgpuLaunchKernelCooperative(gpu_handle function, intptr_t gx, intptr_t gy, intptr_t gz, intptr_t cx,
                                 intptr_t cy, intptr_t cz, intptr_t bx, intptr_t by, intptr_t bz,
                                 int32_t shared_bytes, gpu_handle stream, void **params, void **extra) {
  CUASYNC_ENTER();
  if (!cx || !cy || !cz) cx = cy = cz = 0;
  struct gpu_launch launch = {function, gpu_stream(stream), {gx, gy, gz}, {bx, by, bz}, {cx, cy, cz}, shared_bytes,
                              .cooperative = true, .params = params, .extra = extra};
  WAIT_WHILE(goLaunch(&launch, NULL));
}
