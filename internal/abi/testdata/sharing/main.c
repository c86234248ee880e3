// A host program that comes to use the driver in one of several ways, and has work of its own
// on memory that it frees. Its constants must not name the driver, so OTHER gives a file to load.
// Usage: client WAY 0

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuasync.h"

#define CHECK(condition) \
  ((condition) ? (void)0 : (printf("%s:%d: %s is false\n", __FILE__, __LINE__, #condition), exit(2)))
#define DRIVER(name, ...) CHECK(((int (*)())dlsym(driver, #name))(__VA_ARGS__) == 0)

enum { WORDS = 1 << 20, NON_BLOCKING = 1 };

static void *open_other(void) {
  void *other = dlopen(getenv("OTHER"), RTLD_NOW);
  CHECK(other);
  void *(*open_driver)(void) = dlsym(other, "open_driver");
  return open_driver ? open_driver() : other;
}

int main(int argc, char **argv) {
  const char *way = argv[1];
  void *driver = strcmp(way, "before") == 0 ? open_other() : NULL;
  CuasyncStream *ours = mgpuStreamCreate();
  void *block = mgpuMemAlloc(4 * WORDS, ours, false);
  if (!driver) {
    mgpuMemFree(block, ours);
    CHECK(mgpuMemAlloc(4 * WORDS, ours, false) == block); // The pool serves a program that is alone.
    driver = open_other();
  }

  void *context, *theirs;
  uint32_t *result;
  DRIVER(cuDevicePrimaryCtxRetain, &context, 0);
  DRIVER(cuCtxSetCurrent, context);
  DRIVER(cuStreamCreate, &theirs, NON_BLOCKING);
  DRIVER(cuMemAllocHost_v2, &result, (size_t)4);
  if (strcmp(way, "passes_a_stream") == 0) mgpuStreamSynchronize(theirs);
  *result = 0;
  for (int i = 1; i <= 100; i++) DRIVER(cuMemsetD32Async, block, i, (size_t)WORDS, theirs);
  DRIVER(cuMemcpyAsync, result, block, (size_t)4, theirs);
  mgpuMemFree(block, ours);
  CHECK(*result == 100);

  mgpuMemset32(mgpuMemAlloc(4 * WORDS, ours, false), 7, WORDS, ours);
  mgpuStreamSynchronize(ours);
  puts("end of main");
}
