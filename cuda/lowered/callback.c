//go:build cgo && linux

// A task may call a function that the Go program exports. cgo's stub for it knows nothing of
// package boundary, so the linker sends it here. Otherwise a wait in lowered code that the
// function calls would park the task, and move a call into Go to another thread.

#include "../../internal/boundary/boundary.h"

void __real_crosscall2(go_function f, void *arguments, int size, size_t context);

// boundary_enter_go clears thread_stack, and comes back here.
void __wrap_crosscall2(go_function f, void *arguments, int size, size_t context) {
  (thread_stack ? boundary_enter_go : __real_crosscall2)(f, arguments, size, context);
}
