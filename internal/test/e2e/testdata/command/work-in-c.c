/* Keeps a buffer from one call to the next, and then completes its token. */
#include <stdint.h>

void mlirAsyncRuntimeEmplaceToken(void *);

static float *kept;
static void *pending;

void start(float *allocated, float *aligned, int64_t offset, int64_t size, int64_t stride, void *token) {
  kept = aligned;
  pending = token;
}

float finish(void) {
  float x = kept[0];
  mlirAsyncRuntimeEmplaceToken(pending);
  return x;
}
