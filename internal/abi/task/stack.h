// Switching stacks. Each switch is a depart, one of the two functions in assembly, and an
// arrive on the other side. A null stack is the worker's own.

#ifndef CUASYNC_STACK_H
#define CUASYNC_STACK_H

#include "internal.h"

// AddressSanitizer must be told of each switch. These are null without it.
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **state, const void *lowest, size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *state, const void **lowest, size_t *size);

#pragma GCC visibility push(hidden)

// Saves the registers that a call must keep, and the stack pointer in *from. It then goes
// on where the stack pointer to was saved.
void switch_stack(void **from, void *to);
// Saves the same, calls entry(s) on the idle stack s, and goes on at the stack pointer that
// entry returns. If that is *from again, the processor has predicted every return.
void start_stack(void **from, struct stack *s, void *(*entry)(struct stack *));

void set_guard(struct stack *s, bool on);

#pragma GCC visibility pop

// state keeps the sanitizer's part of the present stack. It is null if that stack is done with.
static inline void depart(struct thread *w, struct stack *to, void **state) {
  w->left = w->stack;
  w->stack = to;
  if (to) to->worker = w;
  if (to && RARELY(to->lazy_guard)) set_guard(to, true);
  if (RARELY(__sanitizer_start_switch_fiber))
    __sanitizer_start_switch_fiber(state, to ? to->lowest : w->own_lowest, to ? (char *)to - (char *)to->lowest : w->own_size);
}

static inline void arrive(struct thread *w, void *state) {
  if (RARELY(__sanitizer_finish_switch_fiber))
    __sanitizer_finish_switch_fiber(state, w->left ? NULL : &w->own_lowest, w->left ? NULL : &w->own_size);
  *w->thread_stack = w->stack ? w->saved : NULL;
  if (w->left && RARELY(w->left->lazy_guard)) set_guard(w->left, false);
}

#endif
