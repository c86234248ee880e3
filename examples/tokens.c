/* Holds a kernel behind a host token, then awaits the stream through a token.
 *
 *   cc examples/tokens.c -o tokens $(pkg-config --cflags --libs cuasync)
 */
#include <cuasync.h>
#include <stdio.h>

static const char ptx[] =
    ".version 7.0\n"
    ".target sm_75\n"
    ".address_size 64\n"
    ".visible .entry twice(.param .u64 number) {\n"
    "  .reg .u64 %address;\n"
    "  .reg .u32 %x;\n"
    "  ld.param.u64 %address, [number];\n"
    "  ld.u32 %x, [%address];\n"
    "  add.u32 %x, %x, %x;\n"
    "  st.u32 [%address], %x;\n"
    "  ret;\n"
    "}\n";

int main(void) {
  CuasyncModule *module = mgpuModuleLoadJIT(ptx, 3);
  CuasyncStream *stream = mgpuStreamCreate();
  int *number = (int *)mgpuMemAlloc(sizeof *number, stream, true);
  void *arguments[] = {&number};

  AsyncToken *written = mlirAsyncRuntimeCreateToken();
  cuasyncStreamWaitToken(stream, written);
  mgpuLaunchKernel(mgpuModuleGetFunction(module, "twice"), 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL, 1);
  AsyncToken *done = cuasyncStreamToken(stream);

  *number = 21; /* the kernel has not started */
  mlirAsyncRuntimeEmplaceToken(written);
  mlirAsyncRuntimeAwaitToken(done);
  if (mlirAsyncRuntimeIsTokenError(done)) return 1;
  printf("twice 21 is %d\n", *number);

  mlirAsyncRuntimeDropRef(written, 1);
  mlirAsyncRuntimeDropRef(done, 1);
  mgpuMemFree(number, stream);
  mgpuStreamDestroy(stream);
  mgpuModuleUnload(module);
  return 0;
}
