//go:build cgo && linux

// Opens the driver at run time. It is never closed: its threads outlive us.

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "calls.h"
#include "table.h"

#define LIBRARY "libcuda.so.1"
// Some container hosts mount the driver here, and leave it off the loader's path.
#define IN_CONTAINER "/usr/local/nvidia/lib64/" LIBRARY

struct nv_table nv;

// absent tells a library that the search did not find from one that it could not
// load. dlopen sets no errno, and its text may be translated; but the text starts
// with the file at fault (a path, if ours was found) and ends with strerror's.
static bool absent(const char *reason) {
  return strncmp(reason, LIBRARY ": ", strlen(LIBRARY ": ")) == 0 &&
         strstr(reason, strerror(ENOENT)) != NULL;
}

void nv_note_earlier_user(void) {
  if (dlopen(LIBRARY, RTLD_LAZY | RTLD_NOLOAD)) nv_note_other_user();
}

nv_load_status nv_load(char *reason, size_t capacity) {
  void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    snprintf(reason, capacity, "%s", dlerror());
    if (!absent(reason)) return NV_UNLOADABLE;
    if (access(IN_CONTAINER, F_OK)) return NV_ABSENT;
    if (!(library = dlopen(IN_CONTAINER, RTLD_NOW | RTLD_LOCAL))) {
      snprintf(reason, capacity, "%s", dlerror());
      return NV_UNLOADABLE;
    }
  }
#define RESOLVE(name, suffix, version, parameters) nv.name = dlsym(library, #name #suffix);
  NV_SYMBOLS(RESOLVE)
  return NV_LOADED;
}

const char *nv_missing_symbol(void) {
#define REQUIRE(name, suffix, version, parameters) \
  if (version <= NV_OLDEST_DRIVER && !nv.name) return #name #suffix;
  NV_SYMBOLS(REQUIRE)
  return NULL;
}
