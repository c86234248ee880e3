// Switching between a worker's own stack and those that frames run on.

#include <pthread.h>
#include <sys/mman.h>

#include "internal.h"

// Saves the registers that a call must keep, and the stack pointer in *from. It then goes
// on where the stack pointer to was saved.
void switch_stack(void **from, void *to);
// Saves the same, and calls entry(s) with the stack pointer just below s.
void start_stack(void **from, struct stack *s, void (*entry)(struct stack *));

// AddressSanitizer must be told of each switch. These are null without it.
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **state, const void *lowest, size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *state, const void **lowest, size_t *size);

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

// It is not inlined, so that it finds the thread-local variable of the thread that it is now on.
static __attribute__((noinline)) void arrive(struct stack *s) {
  struct thread *w = s->worker;
  if (RARELY(__sanitizer_finish_switch_fiber)) __sanitizer_finish_switch_fiber(s->sanitizer_state, &w->own_lowest, &w->own_size);
  thread_stack = w->saved;
}

static void begin(struct stack *s) {
  arrive(s);
  run_frames(s);
}

static void protect_guard(struct stack *s, int access) {
  if (mprotect((char *)s->lowest - s->lazy_guard, s->lazy_guard, access))
    give_up("cannot guard a task's stack: the process has too many mappings (vm.max_map_count)");
}

void stack_enter(struct thread *w, struct stack *s) {
  void *state = NULL;
  s->worker = w;
  w->stack = s;
  if (RARELY(s->lazy_guard)) protect_guard(s, PROT_NONE);
  if (RARELY(__sanitizer_start_switch_fiber)) __sanitizer_start_switch_fiber(&state, s->lowest, (char *)s - (char *)s->lowest);
  s->saved ? switch_stack(&w->saved, s->saved) : start_stack(&w->saved, s, begin);
  if (RARELY(__sanitizer_finish_switch_fiber)) __sanitizer_finish_switch_fiber(state, NULL, NULL);
  thread_stack = NULL;
  w->stack = NULL;
  if (RARELY(s->lazy_guard)) protect_guard(s, PROT_READ | PROT_WRITE);
}

void stack_leave(struct stack *s) {
  struct thread *w = s->worker;
  if (RARELY(__sanitizer_start_switch_fiber)) __sanitizer_start_switch_fiber(&s->sanitizer_state, w->own_lowest, w->own_size);
  switch_stack(&s->saved, w->saved);
  arrive(s);
}
