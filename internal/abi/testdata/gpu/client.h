// A client of the GPU ABI, for what lowered programs cannot do or do too slowly.
// Usage: client SCENARIO N, with the PTX file in KERNELS.

#include <stdio.h>
#include <stdlib.h>

#include "cuasync.h"

#define CHECK(condition) \
  ((condition) ? (void)0 : (printf("%s:%d: %s is false\n", __FILE__, __LINE__, #condition), exit(2)))

// Defines a scenario, which main finds by name.
#define SCENARIO(name) void scenario_##name(long n)

// The PTX, and the module that a global constructor has loaded from it.
extern char *ptx;
extern CuasyncModule *module;

// Returns a zeroed word that both the host and the device can use.
uint32_t *new_word(void);
// Looks up a kernel and launches one thread of it, as lowered code does.
void launch(CuasyncStream *stream, const char *kernel, const void *first, uint64_t second);
void launch_and_wait(const char *kernel, const void *first, uint64_t second);
