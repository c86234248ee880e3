// Memory for coroutine frames. One thread usually allocates a frame and another frees it,
// which is the worst case for malloc: it fetches the freed blocks from the other core one by one.

#include "cache.h"

// This precedes each frame.
struct header {
  uintptr_t kind; // its cache, or 0 for a frame from malloc
  void *block;
};

void *cuasyncAllocateFrame(size_t alignment, size_t size) {
  struct header *header;
  if (alignment <= sizeof *header && size <= FRAME_SIZES * FRAME_STEP - sizeof *header) {
    int kind = SMALLEST_FRAMES + (sizeof *header + size - 1) / FRAME_STEP;
    header = (struct header *)cache_take(kind);
    header->kind = kind;
    return header + 1;
  }
  if (alignment < sizeof *header) alignment = sizeof *header;
  void *block;
  if (alignment + size < size || posix_memalign(&block, alignment, alignment + size))
    give_up("cannot allocate a coroutine frame of %zu bytes, aligned to %zu", size, alignment);
  header = (struct header *)((char *)block + alignment) - 1;
  *header = (struct header){0, block};
  return header + 1;
}

void cuasyncFreeFrame(void *frame) {
  if (!frame) return;
  struct header *header = (struct header *)frame - 1;
  header->kind ? cache_give(header->kind, (uintptr_t)header) : free(header->block);
}
