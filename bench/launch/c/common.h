// What the workers and the probes share.
#ifndef BENCH_COMMON_H
#define BENCH_COMMON_H

#include <stdatomic.h>
#include <stdint.h>

// The text of kernels.ptx, ending in NUL.
extern const char kernels_ptx[];

// nanoseconds reads the monotonic clock.
int64_t nanoseconds(void);

void sleep_milliseconds(int count);

// die prints a line on standard error and ends the process at once. Exit handlers
// are skipped, since they would wait for a gate that is still shut.
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

// A gate is the host memory of the gate kernel, which runs until it is opened.
struct gate {
  atomic_uint open, entered;
  atomic_uint passed; // for the stream to write after the kernel
};

enum { GATE_BYTES = 1 << 16 }; // whole pages, whatever their size

// gate_new returns GATE_BYTES for the caller to register with the driver.
struct gate *gate_new(void);

// gate_shut comes before the kernel's launch, and gate_await_kernel after it.
void gate_shut(struct gate *);
void gate_await_kernel(struct gate *);

#endif
