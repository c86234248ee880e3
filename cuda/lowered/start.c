//go:build cgo && linux

// Lowered code loads its modules in global constructors. In a Go program those run
// before Go has started, when a call into it would never return. So the linker sends
// the four module functions here, and such a module is loaded at its first use. That
// also leaves the program time to choose its back end.

#include <pthread.h>
#include <stdlib.h>

#include "../../internal/abi/process/process.h"
#include "lowered.h"

void *__real_mgpuModuleLoad(const void *image, size_t bytes);
void *__real_mgpuModuleLoadJIT(const void *ptx, int level);
void __real_mgpuModuleUnload(void *module);
void *__real_mgpuModuleGetFunction(void *module, const char *name);

// A constructor's image is part of the program, so it need not be copied.
struct early_module {
  const void *image;
  size_t bytes;
  int level;
  bool jit;
  void *loaded;
};

static bool go_has_started;
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

// Between these two, which enclose MLIR's constructors, any other call that needs Go is refused.
static __attribute__((constructor(101))) void before_constructors(void) { in_go_program = in_forked_child = 1; }
static __attribute__((constructor)) void after_constructors(void) { in_forked_child = 0; }

void lowered_go_has_started(void) { __atomic_store_n(&go_has_started, true, __ATOMIC_RELEASE); }

static bool is_early(void) { return !__atomic_load_n(&go_has_started, __ATOMIC_ACQUIRE); }

// The handle of an early module is its address. Other handles have a tag in their top byte.
static struct early_module *as_early(void *module) {
  return (uintptr_t)module >> 56 ? NULL : module;
}

static void *postpone(struct early_module module) {
  struct early_module *copy = malloc(sizeof *copy);
  if (!copy) abort();
  *copy = module;
  return copy;
}

void *__wrap_mgpuModuleLoad(const void *image, size_t bytes) {
  if (is_early()) return postpone((struct early_module){.image = image, .bytes = bytes});
  return __real_mgpuModuleLoad(image, bytes);
}

void *__wrap_mgpuModuleLoadJIT(const void *ptx, int level) {
  if (is_early()) return postpone((struct early_module){.image = ptx, .level = level, .jit = true});
  return __real_mgpuModuleLoadJIT(ptx, level);
}

static void *load(struct early_module *m) {
  pthread_mutex_lock(&loading);
  void *loaded = m->loaded;
  if (!loaded) {
    loaded = m->jit ? __real_mgpuModuleLoadJIT(m->image, m->level) : __real_mgpuModuleLoad(m->image, m->bytes);
    __atomic_store_n(&m->loaded, loaded, __ATOMIC_RELEASE);
  }
  pthread_mutex_unlock(&loading);
  return loaded;
}

void *__wrap_mgpuModuleGetFunction(void *module, const char *name) {
  struct early_module *early = as_early(module);
  if (early && !(module = __atomic_load_n(&early->loaded, __ATOMIC_ACQUIRE))) module = load(early);
  return __real_mgpuModuleGetFunction(module, name);
}

// An early module is unloaded by a global destructor, when the process is ending anyway.
void __wrap_mgpuModuleUnload(void *module) {
  if (!as_early(module)) __real_mgpuModuleUnload(module);
}
