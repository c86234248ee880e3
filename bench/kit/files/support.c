// The few functions of MLIR's runner utilities that the kit's programs call. Those
// libraries need all of LLVM, which would not fit in the kit.

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

void printI64(int64_t value) { printf("%" PRId64, value); }
void printU64(uint64_t value) { printf("%" PRIu64, value); }
void printF32(float value) { printf("%g", value); }
void printF64(double value) { printf("%g", value); }
void printString(const char *text) { fputs(text, stdout); }
void printOpen(void) { fputs("( ", stdout); }
void printClose(void) { fputs(" )", stdout); }
void printComma(void) { fputs(", ", stdout); }
void printNewline(void) { putchar('\n'); }

// rtclock counts from its first call, so a double holds every nanosecond.
double rtclock(void) {
  static time_t first;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (!first) first = now.tv_sec;
  return (now.tv_sec - first) + now.tv_nsec * 1e-9;
}
