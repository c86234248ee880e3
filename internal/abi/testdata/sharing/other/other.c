// A library that reaches the driver as CUDA's runtime does or, with LINKED, by being linked to it.

#ifndef LINKED
#include <dlfcn.h>

void *open_driver(void) { return dlopen("libcuda.so.1", RTLD_NOW); }
#endif
