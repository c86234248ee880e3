#include <stdbool.h>

// Whether the program leaves SIGUSR1 at its default, which is to die.
bool report_signal_is_free(void);
