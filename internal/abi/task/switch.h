// A worker's bookkeeping when it changes stacks. It calls depart, then switch_stack or
// start_stack, and then arrive on the other side. A null stack is the worker's own.

#ifndef CUASYNC_SWITCH_H
#define CUASYNC_SWITCH_H

#include "internal.h"
#include "stack/stack.h"

// AddressSanitizer must be told of each switch. These are null without it.
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **state, const void *lowest, size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *state, const void **lowest, size_t *size);

// state keeps the sanitizer's part of the present stack. It is null if that stack is done with.
static inline void depart(struct thread *w, struct stack *to, void **state) {
  w->left = w->stack;
  w->stack = to;
  if (to) to->worker = w;
  if (to && RARELY(to->lazy_guard)) set_guard(to->lowest, to->lazy_guard, true);
  if (RARELY(__sanitizer_start_switch_fiber))
    __sanitizer_start_switch_fiber(state, to ? to->lowest : w->own_lowest, to ? (char *)to - (char *)to->lowest : w->own_size);
}

static inline void arrive(struct thread *w, void *state) {
  if (RARELY(__sanitizer_finish_switch_fiber))
    __sanitizer_finish_switch_fiber(state, w->left ? NULL : &w->own_lowest, w->left ? NULL : &w->own_size);
  *w->thread_stack = w->stack ? w->saved : NULL;
  if (w->left && RARELY(w->left->lazy_guard)) set_guard(w->left->lowest, w->left->lazy_guard, false);
}

#endif
