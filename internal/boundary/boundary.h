#ifndef CUASYNC_BOUNDARY_H
#define CUASYNC_BOUNDARY_H

#include <stddef.h>
#include <stdint.h>

// Takes the place of cgo's crosscall2; see the package's comment.
typedef void (*go_function)(void *arguments);
void boundary_enter_go(go_function f, void *arguments, int size, size_t context);

#pragma GCC visibility push(hidden)

// Go must look up the bounds of a stack that is not the thread's own on every entry,
// which takes about 500 ns. So code that runs on another stack leaves here an address
// on the thread's own, and Go runs below it. It is null at all other times.
extern __thread void *thread_stack __attribute__((tls_model("initial-exec")));

// A thread's float state has its mode in the low bits: the rounding, flushing and trapping
// settings. The exceptions raised so far are above them. Zero is the default.
#define FLOAT_MODE_BITS 24
#define FLOAT_MODE ((1u << FLOAT_MODE_BITS) - 1)

#if defined(__x86_64__)

// The control bits of MXCSR and of the x87 control word, and their defaults.
enum { MXCSR_FLAGS = 0x3f, MXCSR_DEFAULT = 0x1f80, X87_CONTROL = 0xf3f, X87_DEFAULT = 0x37f };

static inline uint32_t float_state(void) {
  uint32_t mxcsr;
  uint16_t x87;
  __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(mxcsr), "=m"(x87));
  return (mxcsr ^ MXCSR_DEFAULT) >> 6 | ((x87 ^ X87_DEFAULT) & X87_CONTROL) << 10 | (mxcsr & MXCSR_FLAGS) << FLOAT_MODE_BITS;
}

// On AMD's processors this is far quicker than reading the state to see if it must change.
static inline void set_float_state(uint32_t state) {
  uint32_t mxcsr = state >> FLOAT_MODE_BITS | ((state & 0x3ff) << 6 ^ MXCSR_DEFAULT);
  uint16_t x87 = (state >> 10 & X87_CONTROL) ^ X87_DEFAULT;
  __asm__ volatile("ldmxcsr %0; fldcw %1" : : "m"(mxcsr), "m"(x87));
}

#elif defined(__aarch64__)

// The mode is bits 0 to 2 and 8 to 26 of FPCR, and the exceptions are the low byte of FPSR.
static inline uint32_t float_state(void) {
  uint64_t fpcr, fpsr;
  __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(fpcr), "=r"(fpsr));
  return (fpcr & 7) | (fpcr >> 8 & 0x7ffff) << 3 | fpsr << FLOAT_MODE_BITS;
}

// Writing these registers may drain the pipeline, so it is avoided.
static inline void set_float_state(uint32_t state) {
  if (state == float_state()) return;
  uint64_t fpcr = (state & 7) | (state & FLOAT_MODE) >> 3 << 8, fpsr = state >> FLOAT_MODE_BITS;
  __asm__ volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(fpcr), "r"(fpsr));
}

#else
#error "cuasync runs on x86-64 and arm64"
#endif

#pragma GCC visibility pop

#endif
