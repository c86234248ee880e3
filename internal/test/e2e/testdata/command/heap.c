/* Tells a program how much of malloc's memory is in use, and the most memory that it has had. */
#include <malloc.h>
#include <stdint.h>
#include <sys/resource.h>

int64_t heap_mebibytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return (heap.uordblks + heap.hblkhd) >> 20;
}

int64_t peak_mebibytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss >> 10;
}
