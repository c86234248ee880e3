// The symbols of this package's calls.

#include "../core/entry.h"
#include "_cgo_export.h"

ENTRY(GetProcAddress, 4) ENTRY(GetProcAddress_v2, 5)

// A forked child can still ask what its calls have returned.
static int describe_refusal(int code, char **out, char *text) {
  if (out) *out = code == not_initialized ? text : NULL;
  return out && *out ? 0 : refuse_forked_child();
}

int cuGetErrorName(int code, char **name) {
  return forked ? describe_refusal(code, name, "CUDA_ERROR_NOT_INITIALIZED") : goGetErrorName(code, (void *)name);
}

int cuGetErrorString(int code, char **text) {
  return forked ? describe_refusal(code, text, "not initialized") : goGetErrorString(code, (void *)text);
}
