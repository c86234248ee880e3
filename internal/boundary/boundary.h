#ifndef CUASYNC_BOUNDARY_H
#define CUASYNC_BOUNDARY_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

// Go must look up the bounds of a stack that is not the thread's own on every entry,
// which takes about 500 ns. So code that runs on another stack leaves here an address
// on the thread's own, and Go runs below it. It is null at all other times.
extern __thread void *thread_stack __attribute__((tls_model("initial-exec")));

// A float mode is the rounding, flushing and trapping settings, in 24 bits. Zero is the default.
#define FLOAT_MODE_BITS 24

#if defined(__x86_64__)

// The control bits of MXCSR and of the x87 control word, and their defaults.
enum { MXCSR_FLAGS = 0x3f, MXCSR_DEFAULT = 0x1f80, X87_CONTROL = 0xf3f, X87_DEFAULT = 0x37f };

static inline uint32_t float_mode(void) {
  uint32_t mxcsr;
  uint16_t x87;
  __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(mxcsr), "=m"(x87));
  return (mxcsr ^ MXCSR_DEFAULT) >> 6 | ((x87 ^ X87_DEFAULT) & X87_CONTROL) << 10;
}

static inline void set_float_mode(uint32_t mode) {
  uint32_t mxcsr = (__builtin_ia32_stmxcsr() & MXCSR_FLAGS) | ((mode & 0x3ff) << 6 ^ MXCSR_DEFAULT);
  uint16_t x87 = mode >> 10 ^ X87_DEFAULT;
  __asm__ volatile("ldmxcsr %0; fldcw %1" : : "m"(mxcsr), "m"(x87));
}

#elif defined(__aarch64__)

// FPCR uses bits 0 to 2 and 8 to 26.
static inline uint32_t float_mode(void) {
  uint64_t fpcr;
  __asm__ volatile("mrs %0, fpcr" : "=r"(fpcr));
  return (fpcr & 7) | (fpcr >> 8 & 0x7ffff) << 3;
}

static inline void set_float_mode(uint32_t mode) {
  __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)(mode & 7) | (uint64_t)(mode >> 3) << 8));
}

#else
#error "cuasync runs on x86-64 and arm64"
#endif

#pragma GCC visibility pop

#endif
