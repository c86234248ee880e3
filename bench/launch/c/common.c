#include "common.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

__asm__(".pushsection .rodata\n"
        ".globl kernels_ptx\n"
        "kernels_ptx: .incbin \"bench/internal/worker/kernels.ptx\"\n"
        ".byte 0\n"
        ".popsection");

int64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ll + now.tv_nsec;
}

void sleep_milliseconds(int count) {
  struct timespec left = {count / 1000, count % 1000 * 1000000};
  while (nanosleep(&left, &left) != 0) continue;
}

void die(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  _exit(1);
}

struct gate *gate_new(void) {
  struct gate *gate = aligned_alloc(GATE_BYTES, GATE_BYTES);
  if (!gate) die("no memory for a gate");
  gate_shut(gate);
  return gate;
}

void gate_shut(struct gate *gate) { gate->open = gate->entered = gate->passed = 0; }

void gate_await_kernel(struct gate *gate) {
  while (!gate->entered) sched_yield();
}
