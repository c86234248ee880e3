#include <signal.h>
#include <stddef.h>

#include "report.h"

bool report_signal_is_free(void) {
  struct sigaction action;
  return sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}
