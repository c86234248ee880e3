#include "process.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "_cgo_export.h"

int in_forked_child, in_go_program;

void stop_forked_child(void) {
  // Buffered output is the parent's too, so it is not flushed.
  static const char message[] =
      "cuasync: the runtime cannot be used in a forked child, which has none of its threads; "
      "call exec, or fork before the library is loaded\n";
  static const char too_early[] =
      "cuasync: a global constructor uses the runtime before Go has started; "
      "in a Go program, constructors may only load modules\n";
  const char *text = in_go_program ? too_early : message;
  (void)!write(STDERR_FILENO, text, strlen(text));
  _exit(1);
}

static void report(int fatal, const char *format, va_list args) {
  char text[256];
  vsnprintf(text, sizeof text, format, args);
  CUASYNC_ENTER();
  goFail(text, fatal);
}

void misuse(const char *format, ...) {
  va_list args;
  va_start(args, format);
  report(0, format, args);
  va_end(args);
}

void give_up(const char *format, ...) {
  va_list args;
  va_start(args, format);
  report(1, format, args);
  __builtin_unreachable();
}
