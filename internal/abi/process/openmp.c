// Tells whether the caller is inside an OpenMP region. OpenMP keeps that region's state with
// the thread, so a task in it can neither move to another thread nor let other tasks use this one.

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "process.h"

enum { MOST_RUNTIMES = 8 };

typedef int (*level_function)(void);

// What a thread knows of the OpenMP runtimes in the process. There may be several, and any
// dlopen may bring one, with or without global symbols.
struct runtimes {
  unsigned long long loads; // of any library, when they were looked for
  int count;
  level_function levels[MOST_RUNTIMES];
};

static int count_loads(struct dl_phdr_info *library, size_t size, void *loads) {
  *(unsigned long long *)loads = library->dlpi_adds;
  return 1;
}

// Finds the first library named like libomp, libgomp or libiomp5 after skipping some.
struct search {
  int skip;
  char path[4096];
};

static int find_library(struct dl_phdr_info *library, size_t size, void *state) {
  struct search *search = state;
  const char *name = basename(library->dlpi_name);
  bool named = !strncmp(name, "libomp", 6) || !strncmp(name, "libgomp", 7) || !strncmp(name, "libiomp", 7);
  if (!named || strlen(library->dlpi_name) >= sizeof search->path || search->skip--) return 0;
  strcpy(search->path, library->dlpi_name);
  return 1;
}

static void add(struct runtimes *known, level_function level) {
  for (int i = 0; i < known->count; i++)
    if (known->levels[i] == level) return;
  if (level && known->count < MOST_RUNTIMES) known->levels[known->count++] = level;
}

// Naming it makes the linker export it from a program that links OpenMP statically.
__attribute__((weak)) int omp_get_level(void);

// The libraries are never closed, so the functions stay valid. A process without OpenMP never
// takes dlopen's lock here, which a thread may hold while a constructor waits for this task.
static __attribute__((noinline)) void look_again(struct runtimes *known) {
  add(known, omp_get_level);
  struct search search;
  for (int i = 0; search.skip = i, dl_iterate_phdr(find_library, &search); i++) {
    void *library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
    if (library) add(known, (level_function)dlsym(library, "omp_get_level"));
    dlerror();
  }
}

bool in_openmp_region(void) {
  static __thread struct runtimes known;
  unsigned long long loads = 0;
  dl_iterate_phdr(count_loads, &loads);
  if (loads != known.loads) {
    known.loads = loads;
    look_again(&known);
  }
  for (int i = 0; i < known.count; i++)
    if (known.levels[i]()) return true;
  return false;
}
