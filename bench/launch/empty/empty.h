// The empty driver: a libcuda.so.1 that accepts every call and runs nothing, so
// that what remains of a launch is its caller's own cost.
#ifndef BENCH_EMPTY_H
#define BENCH_EMPTY_H

#include "../../../internal/driver/nvidia/libcuda.h"

// This model makes an access one instruction, even in a library opened at run time.
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

extern PER_THREAD uint64_t calls __attribute__((visibility("hidden")));

// done counts a call and makes it succeed.
static inline nv_result done(void) {
  calls++;
  return NV_SUCCESS;
}

#endif
