#include <dlfcn.h>
#include <string.h>

#include "../gpu/client.h"

#define NOWHERE ((void *)8)

static bool error_has(const char *word) {
  char text[1024];
  return cuasyncTakeError(text, sizeof text) && strstr(text, word);
}

// Makes every kind of call, as a program does that has not yet looked at the error.
static void carry_on(CuasyncStream *s) {
  uint32_t *word = new_word(), *device = mgpuMemAlloc(4, s, false), host = 0;
  mgpuMemHostRegister(&host, sizeof host);
  launch(s, "move", word, (uintptr_t)device);
  mgpuMemset32(device, 1, 1, s);
  mgpuMemcpy(&host, device, sizeof host, s);
  mgpuModuleUnload(mgpuModuleLoadJIT(ptx, 1));
  CuasyncMatrix *a = mgpuCreateCoo(1, 1, 1, device, device, device, 2, 0, s), *x = mgpuCreateDnVec(1, device, 0, s);
  mgpuSpMV(0, a, x, x, 0, NULL, s);
  cuasyncBeginCapture(s);
  launch(s, "add", word, 1);
  cuasyncLaunchGraph(cuasyncEndCapture(s), s);
  AsyncToken *token = cuasyncStreamToken(s);
  mlirAsyncRuntimeAwaitToken(token);
  CHECK(mlirAsyncRuntimeIsTokenError(token));
  mgpuMemHostUnregister(&host);
  mgpuMemFree(device, s);
  mgpuMemFree(word, s);
}

SCENARIO(fault_and_reset) {
  cuasyncContinueOnError(true);
  CuasyncStream *s = mgpuStreamCreate();
  CuasyncFunction *early = mgpuModuleGetFunction(module, "append");
  for (long round = 0; round < n; round++) {
    launch(s, "add", NOWHERE, 1);
    mgpuStreamSynchronize(s);
    carry_on(s);
    CuasyncFunction *late = mgpuModuleGetFunction(module, "move");
    CHECK(error_has("add") && !cuasyncTakeError(NULL, 0));
    launch_and_wait("nothing", NULL, 0);
    CHECK(error_has("add")); // The device is still faulted, and says so.
    CHECK(cuasyncReset() && !cuasyncTakeError(NULL, 0));

    uint32_t *word = new_word(), *copy = new_word();
    uint64_t digit = 7;
    for (int i = 0; i < 3; i++) mgpuLaunchKernel(early, 1, 1, 1, 1, 1, 1, 0, s, (void *[]){&word, &digit}, NULL, 2);
    mgpuLaunchKernel(late, 1, 1, 1, 1, 1, 1, 0, s, (void *[]){&copy, &word}, NULL, 2);
    mgpuStreamSynchronize(s);
    CHECK(*copy == 777 && !cuasyncTakeError(NULL, 0));
  }
}

// A reset finds a fault that nothing waited for, and ends what was held or being captured.
SCENARIO(unnoticed_fault) {
  cuasyncContinueOnError(n);
  CuasyncStream *held = mgpuStreamCreate(), *capturing = mgpuStreamCreate();
  cuasyncStreamWaitToken(held, mlirAsyncRuntimeCreateToken());
  launch(held, "hello", NULL, 0);
  AsyncToken *done = n ? cuasyncStreamToken(held) : NULL; // A token would deliver the fault.
  cuasyncBeginCapture(capturing);
  launch(NULL, "add", NOWHERE, 1);
  CHECK(cuasyncReset() && error_has("add"));
  mlirAsyncRuntimeAwaitToken(done);
  uint32_t *word = new_word();
  launch(capturing, "add", word, 1);
  mgpuStreamSynchronize(capturing);
  CHECK(*word == 1);
}

// A mistake in a call costs the device nothing.
SCENARIO(mistake) {
  uint32_t *word = new_word();
  cuasyncContinueOnError(true);
  CHECK(!mgpuModuleGetFunction(module, "größe"));
  mgpuSetDefaultDevice(99);
  char text[64], *end = text + strlen("the module has no kernel \"gr");
  memset(text, '#', sizeof text);
  CHECK(cuasyncTakeError(text, end - text + 2) && strcmp(end - 2, "gr") == 0 && end[2] == '#');
  CHECK(!cuasyncTakeError(text, sizeof text) && !text[0] && cuasyncReset());
  launch_and_wait("add", word, 5);
  CHECK(*word == 5);
  cuasyncContinueOnError(false);
  mgpuSetDefaultDevice(98);
}

// Another library's reference keeps the context, and with it the fault.
SCENARIO(context_is_shared) {
  void *context;
  int (*retain)(void **, int) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuDevicePrimaryCtxRetain");
  CHECK(retain(&context, 0) == 0);
  cuasyncContinueOnError(true);
  launch_and_wait("add", NOWHERE, 1);
  CHECK(error_has("add") && !cuasyncReset() && error_has("cannot be reset"));
  carry_on(mgpuStreamCreate());
  CHECK(cuasyncTakeError(NULL, 0));
}
