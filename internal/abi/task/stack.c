#include "stack.h"

#include <pthread.h>
#include <sys/mman.h>

size_t default_stack_size(void) {
  pthread_attr_t attributes;
  size_t size;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_destroy(&attributes);
  return size;
}

struct stack *stack_at(uintptr_t lowest, size_t size, size_t lazy_guard) {
  struct stack *s = (struct stack *)((lowest + size - sizeof *s) & -64);
  *s = (struct stack){.lowest = (void *)lowest, .lazy_guard = lazy_guard};
  return s;
}

void set_guard(struct stack *s, bool on) {
  if (mprotect((char *)s->lowest - s->lazy_guard, s->lazy_guard, on ? PROT_NONE : PROT_READ | PROT_WRITE))
    give_up("cannot guard a task's stack: the process has too many mappings (vm.max_map_count)");
}
