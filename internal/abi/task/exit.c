// The ways a program ends: the runner's hooks, and exit.

#include <stdlib.h>

#include "_cgo_export.h"
#include "internal.h"

static int used;

static void drain(bool at_exit) {
  if (__atomic_load_n(&used, __ATOMIC_ACQUIRE) && !in_forked_child) goDrain(at_exit);
}

static void drain_for_exit(void) {
  if (!in_go_program) drain(true);
}

// Handlers run last first. Registering on use puts ours before the program's
// global destructors, which unload modules, and before the driver's shutdown.
void drain_at_exit(void) {
  __atomic_store_n(&used, 1, __ATOMIC_RELEASE);
  atexit(drain_for_exit);
}

static __attribute__((destructor)) void after_exit_handlers(void) {
  if (__atomic_load_n(&used, __ATOMIC_ACQUIRE) && !in_forked_child && !in_go_program) goExit();
}

// The runner finds our symbols in the process, so init has none to add. It frees
// the program's code after destroy. The first pair is MLIR 19's and 22's.
void __mlir_execution_engine_init(void *symbols) { (void)symbols; }
void __mlir_execution_engine_destroy(void) { drain(false); }
void __mlir_runner_init(void *symbols) { (void)symbols; }
void __mlir_runner_destroy(void) { drain(false); }
