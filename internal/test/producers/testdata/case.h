// Each CASE is compiled twice: by a GPU compiler into a kernel, and by a host
// compiler into the function that says what each of its threads must return.
// Its body sees the thread's number i, that thread's inputs a, b and c, and all
// the inputs in `in`.
//
// Results must be equal, unless the name ends in _f32_ulpN or _f64_ulpN.
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long u64;
typedef long s64;

enum { BLOCK = 128, THREADS = 512 };

#ifdef __OPENCL_C_VERSION__
#define ASM __asm__
#define GLOBAL global
#define EXPORT
#define KERNEL kernel
#define DEVICE
#else
#define ASM asm
#define GLOBAL
#define EXPORT extern "C"
#define KERNEL extern "C" __attribute__((global))
#define DEVICE __attribute__((device))
#endif

#if defined(HOST)
#undef DEVICE
#define DEVICE
#define ENTRY(name) \
  EXPORT u64 name(GLOBAL const u64 *in, u32 i) { return name##_body(in, i, in[3 * i], in[3 * i + 1], in[3 * i + 2]); }
#define EITHER(onDevice, onHost) (onHost)
#else
#define ENTRY(name)                                                     \
  KERNEL void name(GLOBAL const u64 *in, GLOBAL u64 *out) {             \
    u32 i = thread();                                                   \
    out[i] = name##_body(in, i, in[3 * i], in[3 * i + 1], in[3 * i + 2]); \
  }
#define EITHER(onDevice, onHost) (onDevice)
static DEVICE u32 thread() {
  u32 block, inBlock;
  ASM("mov.u32 %0, %%ctaid.x; mov.u32 %1, %%tid.x;" : "=r"(block), "=r"(inBlock));
  return block * BLOCK + inBlock;
}
#endif

#define BODY(name) static DEVICE u64 name##_body(GLOBAL const u64 *in, u32 i, u64 a, u64 b, u64 c)
#define CASE(name) \
  BODY(name);      \
  ENTRY(name)      \
  BODY(name)

#define PUN(name, To, From)        \
  static DEVICE To name(From x) {  \
    union { From from; To to; } u; \
    u.from = x;                    \
    return u.to;                   \
  }
PUN(f32, float, u32)
PUN(f64, double, u64)
PUN(rawBits32, u32, float)
PUN(rawBits64, u64, double)

// GPUs and CPUs differ in which NaN they produce.
static DEVICE u64 bits32(float x) { return x != x ? 0x7fffffff : rawBits32(x); }
static DEVICE u64 bits64(double x) { return x != x ? 0x7fffffffffffffff : rawBits64(x); }

// moderate lies in [-8, 8).
static DEVICE double moderate(u64 x) { return (double)((s64)(x * 0x9e3779b97f4a7c15) >> 11) * 0x1p-49; }

// mix folds several results into one.
static DEVICE u64 mix(u64 hash, u64 x) { return (hash << 7 | hash >> 57) * 0x100000001b3 + x; }
