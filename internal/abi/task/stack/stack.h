// Switching between stacks. It keeps no state: the caller says where to save and where to go.

#ifndef CUASYNC_STACK_H
#define CUASYNC_STACK_H

#include <stdbool.h>
#include <stddef.h>

size_t default_stack_size(void);

#pragma GCC visibility push(hidden)

// Saves the registers that a call must keep, and the stack pointer in *from. It then goes
// on where the stack pointer to was saved.
void switch_stack(void **from, void *to);
// Saves the same, calls entry(top) with the stack pointer at top, and goes on at the stack pointer
// that entry returns. If that is *from again, the processor has predicted every return.
void start_stack(void **from, void *top, void *(*entry)(void *top));

// Protects the size bytes below a stack, or stops protecting them.
void set_guard(void *lowest, size_t size, bool on);

#pragma GCC visibility pop

#endif
