#include <dlfcn.h>

#include "client.h"

char *ptx;
CuasyncModule *module;

static __attribute__((constructor(123))) void load(void) {
  FILE *file = fopen(getenv("KERNELS"), "r");
  size_t size = 0;
  CHECK(file && getdelim(&ptx, &size, 0, file) > 0);
  fclose(file);
  module = mgpuModuleLoadJIT(ptx, 2);
}

static bool launch_after_main;

static __attribute__((destructor(123))) void unload(void) {
  if (launch_after_main) launch(mgpuStreamCreate(), "hello", NULL, 0);
  mgpuModuleUnload(module);
}

SCENARIO(after_main) { launch_after_main = true; }

uint32_t *new_word(void) {
  uint32_t *word = mgpuMemAlloc(sizeof *word, NULL, true);
  *word = 0;
  return word;
}

void launch(CuasyncStream *stream, const char *kernel, const void *first, uint64_t second) {
  void *params[] = {&first, &second};
  mgpuLaunchKernel(mgpuModuleGetFunction(module, kernel), 1, 1, 1, 1, 1, 1, 0, stream, params, NULL, 2);
}

void launch_and_wait(const char *kernel, const void *first, uint64_t second) {
  CuasyncStream *stream = mgpuStreamCreate();
  launch(stream, kernel, first, second);
  mgpuStreamSynchronize(stream);
  mgpuStreamDestroy(stream);
}

int main(int argc, char **argv) {
  char name[64];
  CHECK(argc == 3);
  snprintf(name, sizeof name, "scenario_%s", argv[1]);
  void (*scenario)(long) = (void (*)(long))dlsym(RTLD_DEFAULT, name);
  CHECK(scenario);
  scenario(atol(argv[2]));
  puts("end of main");
}
