/* Tells a program how much of malloc's memory is in use. */
#include <malloc.h>
#include <stdint.h>

int64_t heap_mebibytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return (heap.uordblks + heap.hblkhd) >> 20;
}
