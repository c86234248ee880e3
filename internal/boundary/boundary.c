#include "boundary.h"

#include <signal.h>
#include <stdbool.h>

void crosscall2(go_function f, void *arguments, int size, size_t context);
// Calls crosscall2 with the stack pointer just below stack.
void crosscall_on(go_function f, void *arguments, int size, size_t context, void *stack);

__thread void *thread_stack __attribute__((tls_model("initial-exec")));
static __thread bool has_entered __attribute__((tls_model("initial-exec")));

// A thread's first call binds it to Go for good, and unblocks signals such as SIGCHLD.
static __attribute__((noinline)) void bind_thread(go_function f, void *arguments, int size, size_t context) {
  sigset_t blocked;
  pthread_sigmask(SIG_SETMASK, NULL, &blocked);
  has_entered = true;
  crosscall2(f, arguments, size, context);
  pthread_sigmask(SIG_SETMASK, &blocked, NULL);
}

void boundary_enter_go(go_function f, void *arguments, int size, size_t context) {
  uint32_t state = float_state();
  if (state & FLOAT_MODE) set_float_state(0);
  void *stack = thread_stack;
  if (stack) {
    thread_stack = NULL;
    crosscall_on(f, arguments, size, context, stack);
    thread_stack = stack;
  } else if (has_entered) {
    crosscall2(f, arguments, size, context);
  } else {
    bind_thread(f, arguments, size, context);
  }
  if (state & FLOAT_MODE) set_float_state(state);
}

// Go's runtime starts in a constructor, and its threads inherit the state of the thread
// that ran it. That constructor runs between these two: it has no priority, and Go's
// linker puts it before those of C files.
static sigset_t loader_signals;
static uint32_t loader_float_state;

static __attribute__((constructor(101))) void before_go_starts(void) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &loader_signals);
  loader_float_state = float_state();
  set_float_state(0);
}

static __attribute__((constructor)) void after_go_starts(void) {
  set_float_state(loader_float_state);
  pthread_sigmask(SIG_SETMASK, &loader_signals, NULL);
}
