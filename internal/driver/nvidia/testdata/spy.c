// A driver that does nothing but print its calls, one to a line. It lacks
// cuFuncGetParamInfo, as drivers before CUDA 12.4 do.
//
//   SPY_FAIL=NAME SPY_CODE=N   the call NAME returns N
//   SPY_MODES=1                changes of the capture mode are printed too
//   SPY_PEERS=1                devices can reach each other
//   SPY_HOST_CONTEXT=N         every thread starts with context N current
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../libcuda.h"

static int number(const char *variable) { return atoi(getenv(variable) ?: "0"); }

static nv_result answer(const char *name) {
  return strcmp(getenv("SPY_FAIL") ?: "", name) == 0 ? number("SPY_CODE") : 0;
}

#define SAY(format, ...) (dprintf(1, "%s" format "\n", __func__, ##__VA_ARGS__), answer(__func__))

#ifdef SPY_DEFAULTS
// The name that the macro pastes together is expanded again, and so renamed.
#define cuFuncGetParamInfo absent
#define DEFAULT(name, suffix, version, parameters) \
  __attribute__((weak)) nv_result name##suffix(void) { return SAY(""); }
NV_SYMBOLS(DEFAULT)
#else

static __thread long contexts[4] = {-1}, depth;

nv_result cuCtxGetCurrent(long *context) {
  if (contexts[0] < 0) contexts[0] = number("SPY_HOST_CONTEXT");
  *context = contexts[depth];
  return SAY("");
}

nv_result cuCtxSetCurrent(long context) { return SAY(" %ld", contexts[depth] = context); }
nv_result cuCtxPushCurrent_v2(long context) { return SAY(" %ld", contexts[++depth] = context); }
nv_result cuCtxPopCurrent_v2(long *context) { return SAY(" %ld", *context = contexts[depth--]); }
// It is mentioned only while the variable is set, to keep the other accounts short.
nv_result cuThreadExchangeStreamCaptureMode(nv_enum *mode) {
  static __thread nv_enum current;
  nv_enum asked = *mode;
  *mode = current;
  current = asked;
  return getenv("SPY_MODES") ? SAY(" %u", asked) : 0;
}

nv_result cuLaunchCooperativeKernel(long f, nv_enum gx, nv_enum gy, nv_enum gz, nv_enum bx, nv_enum by, nv_enum bz,
                                    nv_enum shared, long stream, void **params) {
  return SAY(" %ld %u,%u,%u %u,%u,%u %u %ld %d", f, gx, gy, gz, bx, by, bz, shared, stream, *(char *)params[0]);
}

nv_result cuDeviceCanAccessPeer(int *can) { return *can = number("SPY_PEERS"), SAY(""); }
nv_result cuDeviceGetCount(int *count) { return *count = 1, answer(__func__); }
nv_result cuDevicePrimaryCtxRetain(long *context) { return *context = 7, answer(__func__); }
nv_result cuModuleGetFunction(long *function) { return *function = 9, answer(__func__); }

nv_result cuModuleLoadDataEx(long *module, const char *image, unsigned count, nv_enum *options, void **values) {
  for (unsigned i = 0; i < count; i++) {
    if (options[i] == NV_JIT_ERROR_LOG_BUFFER && answer(__func__)) strcpy(values[i], "line 3; error: bad\n");
    if (options[i] == NV_JIT_OPTIMIZATION_LEVEL) dprintf(1, "level %ld\n", (long)values[i]);
  }
  *module = 8;
  return SAY(" %zu", strlen(image));
}

static void print_packed(void **extra) {
  if (extra && extra[0] == (void *)1 && extra[2] == (void *)2 && !extra[4])
    dprintf(1, "packed %.*s\n", (int)*(size_t *)extra[3], (char *)extra[1]);
}

nv_result cuLaunchKernel(long f, nv_enum gx, nv_enum gy, nv_enum gz, nv_enum bx, nv_enum by, nv_enum bz,
                         nv_enum shared, long stream, void **params, void **extra) {
  print_packed(extra);
  if (params) dprintf(1, "pointers to %d, %d\n", *(char *)params[0], *(char *)params[1]);
  return SAY(" %ld %u,%u,%u %u,%u,%u %u %ld", f, gx, gy, gz, bx, by, bz, shared, stream);
}

nv_result cuLaunchKernelEx(const nv_launch_config *c, long f, void **params, void **extra) {
  print_packed(extra);
  for (nv_launch_attribute *a = c->attributes; a < c->attributes + c->attribute_count; a++)
    dprintf(1, "attribute %u %u,%u,%u\n", a->id, a->value.cluster.x, a->value.cluster.y, a->value.cluster.z);
  return SAY(" %ld %u,%u,%u %u,%u,%u %u %ld", f, c->grid.x, c->grid.y, c->grid.z, c->block.x, c->block.y,
             c->block.z, c->shared_bytes, (long)c->stream);
}
#endif
