// Tokens and values, and a value's storage.

#include <sys/mman.h>

#include "cache.h"

async_handle object_create_token(void) { return object_create(KIND_TOKEN | 2 * ONE_REF); }

static int64_t largest_value = 1 << 16;

static __attribute__((noinline)) async_handle create_large_value(int64_t size) {
  if (RARELY(size < 0)) {
    misuse("mlirAsyncRuntimeCreateValue: size %ld is negative", size);
    return 0;
  }

  // Only a size is passed, yet loads assume the natural alignment of the type.
  void *storage = aligned_alloc(size & -size, size);
  if (!storage) give_up("mlirAsyncRuntimeCreateValue: out of memory for %ld bytes", size);
  for (int64_t seen = LOAD(&largest_value); size > seen && !REPLACE(&largest_value, seen, size);) {}
  async_handle h = object_create(KIND_LARGE_VALUE | 2 * ONE_REF);
  slot_of(h)->payload.storage = memset(storage, 0, size);
  return h;
}

void cuasyncFreeMemrefWithValue(async_handle h) {
  struct slot *o = slot_of(h);
  if ((state_of(h, o) & KIND_MASK) == KIND_LARGE_VALUE) o->payload.owns_memref = true;
  else misuse("cuasyncFreeMemrefWithValue: %#lx is not a live value that can hold a memref", h);
}

async_handle object_create_value(int64_t size) {
  return (uint64_t)size <= sizeof no_slot.payload.bytes ? object_create(KIND_VALUE | 2 * ONE_REF) : create_large_value(size);
}

// Returns memory that belongs to no value, and is large and aligned enough for any.
static __attribute__((cold)) void *scrap_storage(void) {
  static char *scraps[64];
  int bits = 64 - __builtin_clzll(LOAD(&largest_value));
  size_t size = 1ull << bits;
  if (!LOAD(&scraps[bits])) {
    char *p = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (p == MAP_FAILED) give_up("mlirAsyncRuntimeGetValueStorage: the value has been freed");
    STORE(&scraps[bits], p + (-(uintptr_t)p & (size - 1)));
  }
  return LOAD(&scraps[bits]);
}

void *mlirAsyncRuntimeGetValueStorage(async_handle h) {
  struct slot *o = slot_of(h);
  switch (state_of(h, o) & KIND_MASK) {
  case KIND_VALUE: return o->payload.bytes;
  case KIND_LARGE_VALUE: return o->payload.storage;
  default: return scrap_storage();
  }
}
