// The entry points for a host that goes on after errors.

#include "_cgo_export.h"
#include "process.h"

void cuasyncContinueOnError(bool continues) {
  CUASYNC_ENTER();
  goContinueOnError(continues);
}

bool cuasyncTakeError(char *text, size_t size) {
  CUASYNC_ENTER();
  return goTakeError(text, size);
}
