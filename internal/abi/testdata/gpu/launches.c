// The forms of a launch, and the caches behind it.

#include <string.h>

#include "client.h"

SCENARIO(forms) {
  uint32_t *word = new_word();
  CuasyncStream *stream = mgpuStreamCreate();
  CuasyncFunction *add = mgpuModuleGetFunction(module, "add");
  struct { uint32_t *word; uint64_t n; } args = {word, 1};
  size_t size = sizeof args;
  void *params[] = {&args.word, &args.n}, *extra[] = {(void *)1, &args, (void *)2, &size, NULL};
  mgpuLaunchKernel(add, 1, 2, 1, 1, 1, 3, 0, stream, NULL, extra, 0);
  args.n = 100;
  mgpuLaunchClusterKernel(add, 2, 1, 1, 4, 1, 1, 2, 1, 1, 0, stream, params, NULL);
  args.n = 10000;
  mgpuLaunchKernelCooperative(add, 3, 1, 1, 0, 0, 0, 3, 1, 1, 0, stream, params, NULL);
  args.n = 1000000;
  mgpuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 100 << 10, stream, params, NULL, 2);
  mgpuStreamSynchronize(stream);
  CHECK(*word == 1090806);

  mgpuMemset32(word, 0xAABBCCDD, 1, stream);
  mgpuMemset16(word, 0x1234, 1, stream);
  mgpuMemcpy(NULL, NULL, 0, stream);
  mgpuStreamSynchronize(stream);
  CHECK(*word == 0xAABB1234 && !mgpuMemAlloc(0, stream, false));
}

SCENARIO(one_buffer_for_names) {
  uint32_t *word = new_word();
  char name[16];
  for (int i = 0; i < 4; i++) launch_and_wait(strcpy(name, i % 2 ? "append" : "add"), word, 1);
  CHECK(*word == 121);
}

// MLIR 19 loads the module for each launch, and unloads it before the wait.
SCENARIO(reload) {
  uint32_t *word = new_word();
  CuasyncModule *kept = module;
  for (long i = 0; i < n; i++) {
    module = mgpuModuleLoad(ptx, strlen(ptx));
    launch(NULL, "add", word, 1);
    mgpuModuleUnload(module);
    mgpuModuleUnload(module);
  }
  module = kept;
  mgpuStreamSynchronize(NULL);
  CHECK(*word == n);
}

// The mistakes below come after good launches, which C has learnt to make by itself.
static CuasyncFunction *warm(CuasyncStream *stream) {
  uint32_t *word = new_word();
  for (int i = 0; i < 3; i++) launch(stream, "add", word, 1);
  return mgpuModuleGetFunction(module, "add");
}

SCENARIO(bad_launch) {
  CuasyncFunction *add = warm(NULL);
  uint64_t zero = 0;
  void *params[] = {&zero, &zero};
  if (n == 4) mgpuModuleUnload(module);
  mgpuLaunchKernel(add, n == 0 ? -1 : 1, 1, 1, 32, n == 1 ? 33 : 1, 1, n == 5 ? -4 : 0, NULL, n == 2 ? NULL : params, NULL,
                   n == 3 ? 1 : 2);
}

SCENARIO(late_fault) {
  CuasyncStream *stream = mgpuStreamCreate();
  launch(stream, "append", new_word(), 1);
  warm(stream);
  mgpuStreamSynchronize(stream);
  launch(stream, "append", (void *)8, 1);
  mgpuStreamSynchronize(stream);
}

enum { FLOAT32 = 7 };

// A view's map must be the one that the plain function makes for its first element.
SCENARIO(tensor_maps) {
  float *base = mgpuMemAlloc(64 * 32 * sizeof *base, NULL, false);
  struct { float *allocated, *aligned; int64_t offset, sizes[2], strides[2]; } view = {base, base, 68, {8, 16}, {32, n}};
  const int64_t box[] = {2, 4};
  void *on_device = mgpuTensorMapEncodeTiledMemref(2, &view, FLOAT32, 0, 0, 0, 0, box);
  CHECK(on_device == mgpuTensorMapEncodeTiledMemref(2, &view, FLOAT32, 0, 0, 0, 0, box));

  _Alignas(128) char got[128], want[128];
  mgpuTensorMapEncodeTiled(want, FLOAT32, 2, base + 68, (uint64_t[]){16, 8}, (uint64_t[]){32 * sizeof *base},
                           (uint32_t[]){4, 2}, (uint32_t[]){1, 1}, 0, 0, 0, 0);
  mgpuMemcpy(got, on_device, sizeof got, NULL);
  mgpuStreamSynchronize(NULL);
  CHECK(memcmp(got, want, sizeof got) == 0);
}

SCENARIO(register_scalar) {
  static uint32_t words[2];
  struct { uint32_t *allocated, *aligned; int64_t offset; } scalar = {words, words, 1};
  mgpuMemHostRegisterMemRef(0, &scalar, sizeof *words);
  launch(NULL, "add", &words[1], 3);
  mgpuMemHostUnregisterMemRef(0, &scalar, sizeof *words);
  CHECK(words[1] == 3);
  mgpuMemHostUnregister(&words[1]);
}
