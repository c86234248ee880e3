#include <dlfcn.h>
#include <signal.h>
#include <stddef.h>

#include "report.h"

// LLVM's tools, mlir-runner among them, catch the signal only to ignore it.
static bool belongs_to_llvm(void *handler) {
  void *known = dlsym(RTLD_DEFAULT, "_ZN4llvm3sys21SetInfoSignalFunctionEPFvvE");
  Dl_info llvm, owner;
  return known && dladdr(known, &llvm) && dladdr(handler, &owner) && llvm.dli_fbase == owner.dli_fbase;
}

bool report_signal_is_free(void) {
  sigset_t blocked; // A program that blocks the signal means to take it with sigwait.
  if (pthread_sigmask(SIG_SETMASK, NULL, &blocked) || sigismember(&blocked, SIGUSR1)) return false;
  struct sigaction action;
  return sigaction(SIGUSR1, NULL, &action) == 0 && (action.sa_handler == SIG_DFL || belongs_to_llvm(action.sa_handler));
}
