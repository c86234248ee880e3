#include <stdbool.h>

// Whether the program has no use of its own for SIGUSR1.
bool report_signal_is_free(void);
