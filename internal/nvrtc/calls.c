//go:build cgo && linux

#define _GNU_SOURCE
#include "calls.h"

#include <dlfcn.h>
#include <string.h>

#define DEFINE(result, name, parameters, arguments) \
  static result(*name) parameters;                  \
  result rtc##name parameters { return name arguments; }
RTC_SYMBOLS(DEFINE)

char *rtc_open(const char *file) {
  void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (!library) return strdup(dlerror());
#define RESOLVE(result, name, parameters, arguments) \
  if (!(name = dlsym(library, "nvrtc" #name))) return strdup(dlerror());
  RTC_SYMBOLS(RESOLVE)
  return NULL;
}

const char *rtc_path(void) {
  Dl_info info;
  return dladdr(CreateProgram, &info) ? info.dli_fname : "";
}
