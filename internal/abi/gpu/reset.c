// The entry point that resets faulted devices.

#include "../process/process.h"
#include "_cgo_export.h"
#include "gpu.h"

bool cuasyncReset(void) {
  CUASYNC_ENTER();
  bool usable = goReset();
  __atomic_add_fetch(&gpu_unloads, 1, __ATOMIC_RELEASE); // Voids the threads' permits.
  return usable;
}
