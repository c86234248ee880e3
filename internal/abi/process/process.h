#ifndef CUASYNC_PROCESS_H
#define CUASYNC_PROCESS_H

#include <stdbool.h>

// Set in the child of a fork, where Go's threads do not exist. For the same reason, it is
// set while a Go program's constructors run.
extern int in_forked_child;
_Noreturn void stop_forked_child(void);

// Set if the C interface is part of a Go program, through package cuda/lowered. Go then
// ends the process, and cannot be entered from an exit handler.
extern int in_go_program;

// Must precede each crossing into Go, which would deadlock in a forked child.
#define CUASYNC_ENTER() (__builtin_expect(in_forked_child, 0) ? stop_forked_child() : (void)0)

// Reports a caller's mistake. It returns only under CUASYNC_ON_ERROR=continue.
void misuse(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));
// Reports something that the program cannot go on from.
_Noreturn void give_up(const char *format, ...) __attribute__((cold, format(printf, 1, 2)));

// Whether the calling thread is inside an OpenMP region.
__attribute__((visibility("hidden"))) bool in_openmp_region(void);

#endif
