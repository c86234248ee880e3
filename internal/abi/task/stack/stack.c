#include "stack.h"

#include <pthread.h>
#include <sys/mman.h>

#include "../../process/process.h"

size_t default_stack_size(void) {
  pthread_attr_t attributes;
  size_t size;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_destroy(&attributes);
  return size;
}

void set_guard(void *lowest, size_t size, bool on) {
  if (mprotect((char *)lowest - size, size, on ? PROT_NONE : PROT_READ | PROT_WRITE))
    give_up("cannot guard a task's stack: the process has too many mappings (vm.max_map_count)");
}
