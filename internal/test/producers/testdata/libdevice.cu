// CUDA's mathematical functions and intrinsics, against the host's libm in long
// double. The tolerances are a few units in the last place, and none where the
// result is exact.
#include "case.h"

#ifdef HOST
#include <fenv.h>
#include <math.h>
#endif

// Half of the threads get moderate arguments, and the others any bits at all.
#define ARGUMENTS(F, any)                        \
  F x = i % 2 ? (F)moderate(a) : any(a);         \
  F y = i % 4 ? (F)moderate(b) : any(b);         \
  F z = i % 8 ? (F)moderate(c) : any(c);         \
  long_t X = x, Y = y, Z = z;
#ifdef HOST
typedef long double long_t;
#else
typedef double long_t;
#endif

#define BOTH(name, ulp32, ulp64, single, dual, reference)                                            \
  CASE(name##_f32_ulp##ulp32) { ARGUMENTS(float, f32) return bits32(EITHER(single, reference)); } \
  CASE(name##_f64_ulp##ulp64) { ARGUMENTS(double, f64) return bits64(EITHER(dual, reference)); }
#define UNARY_AS(name, ulp32, ulp64, reference) BOTH(name, ulp32, ulp64, name##f(x), name(x), reference)
#define UNARY(name, ulp32, ulp64) UNARY_AS(name, ulp32, ulp64, name##l(X))
#define BINARY(name, ulp32, ulp64) BOTH(name, ulp32, ulp64, name##f(x, y), name(x, y), name##l(X, Y))

UNARY(exp, 3, 2) UNARY(exp2, 3, 2) UNARY(exp10, 3, 2) UNARY(expm1, 2, 2)
UNARY(log, 2, 2) UNARY(log2, 2, 2) UNARY(log10, 3, 2) UNARY(log1p, 2, 2)
UNARY(sin, 3, 3) UNARY(cos, 3, 3) UNARY(tan, 5, 3)
UNARY(asin, 3, 3) UNARY(acos, 3, 3) UNARY(atan, 3, 3)
UNARY(sinh, 4, 3) UNARY(cosh, 3, 2) UNARY(tanh, 3, 2)
UNARY(asinh, 4, 4) UNARY(acosh, 5, 4) UNARY(atanh, 4, 3)
UNARY(erf, 3, 3) UNARY(erfc, 5, 6) UNARY(tgamma, 6, 11) UNARY(cbrt, 2, 2)
UNARY(floor, 0, 0) UNARY(ceil, 0, 0) UNARY(trunc, 0, 0) UNARY(round, 0, 0) UNARY(rint, 0, 0)
UNARY(fabs, 0, 0) UNARY(logb, 0, 0)
UNARY_AS(rsqrt, 3, 2, 1 / sqrtl(X))
UNARY_AS(rcbrt, 2, 2, 1 / cbrtl(X))
UNARY_AS(normcdf, 6, 6, erfcl(-X * sqrtl(0.5L)) / 2)
BINARY(pow, 5, 3) BINARY(atan2, 4, 3) BINARY(hypot, 4, 3) BINARY(fdim, 1, 1)
BINARY(fmod, 0, 0) BINARY(remainder, 0, 0)
BOTH(lgamma, 7, 5, lgammaf(fabsf(x)), lgamma(fabs(x)), lgammal(fabsl(X)))
BOTH(ldexp, 0, 0, ldexpf(x, (signed char)b), ldexp(x, (short)b / 16), ldexpl(X, sizeof x == 4 ? (signed char)b : (short)b / 16))
BOTH(nextafter, 0, 0, nextafterf(x, y), nextafter(x, y), nextafter(x, y))
BOTH(norm3d, 4, 3, norm3df(x, y, z), norm3d(x, y, z), hypotl(hypotl(X, Y), Z))
BOTH(rhypot, 3, 2, rhypotf(x, y), rhypot(x, y), 1 / hypotl(X, Y))
BOTH(remquo, 0, 0, remquof(x, y, (int *)&a), remquo(x, y, (int *)&a), remainderl(X, Y))
BOTH(frexp, 0, 0, frexpf(x, (int *)&a), frexp(x, (int *)&a), frexpl(X, (int *)&a))
BOTH(modf, 0, 0, modff(x, &y), modf(x, &y), modfl(X, &Y))

// These have an absolute error bound, so a constant is added to the result.
#define NEAR(name, F, bits, result, reference) \
  CASE(name) {                                 \
    F x = moderate(a), y = moderate(b);        \
    long_t X = x, Y = y;                       \
    return bits(16 + EITHER(result, reference)); \
  }
#define ABSOLUTE(name, argument, reference)                           \
  NEAR(name##_f32_ulp3, float, bits32, name##f(argument), reference) \
  NEAR(name##_f64_ulp3, double, bits64, name(argument), reference)
ABSOLUTE(sinpi, x, sinl(M_PIl * X)) ABSOLUTE(cospi, x, cosl(M_PIl * X))
ABSOLUTE(j0, x, j0l(X)) ABSOLUTE(j1, x, j1l(X)) ABSOLUTE(y0, fabs(x), y0l(fabsl(X)))
ABSOLUTE(erfcx, fabs(x), expl(X * X) * erfcl(fabsl(X)))
NEAR(erfinv_f32_ulp2, float, bits32, erff(erfinvf(x / 8)), X / 8)
NEAR(normcdfinv_f64_ulp2, double, bits64, normcdf(normcdfinv(fabs(x) / 8)), fabsl(X) / 8)
#define FAST(name, result, reference) NEAR(fast_##name##_f32_ulp2, float, bits32, result, reference)
FAST(sin, __sinf(x / 4), sinl(X / 4)) FAST(cos, __cosf(x / 4), cosl(X / 4)) FAST(tan, __tanf(x / 8), tanl(X / 8))
FAST(exp, __expf(x / 8), expl(X / 8)) FAST(log, __logf(fabsf(x)), logl(fabsl(X)))
FAST(pow, __powf(fabsf(x) / 8, fabsf(y)), powl(fabsl(X) / 8, fabsl(Y)))
FAST(divide, __fdividef(x, 9 + y), X / (9 + y)) FAST(saturate, __saturatef(x), fminl(fmaxl(X, 0), 1))

#ifdef HOST
template <class F> static auto inMode(int mode, F f) {
  fesetround(mode);
  volatile auto result = f();
  fesetround(FE_TONEAREST);
  return result;
}
#endif

// ROUNDED checks the four variants of an intrinsic against the host's FPU.
#define IN_MODE(bits, intrinsic, arguments, mode, reference) \
  bits(EITHER(intrinsic arguments, inMode(mode, [&] { return reference; })))
#define ROUNDED(name, F, any, bits, arguments, reference)                                \
  CASE(rounded_##name) {                                                                 \
    volatile F x = i % 2 ? (F)moderate(a) : any(a), y = i % 4 ? (F)moderate(b) : any(b); \
    volatile F z = i % 3 ? any(c) : -x * y;                                              \
    volatile u64 n = a >> b % 64;                                                        \
    return mix(mix(IN_MODE(bits, __##name##_rn, arguments, FE_TONEAREST, reference),     \
                   IN_MODE(bits, __##name##_rz, arguments, FE_TOWARDZERO, reference)),   \
               mix(IN_MODE(bits, __##name##_rd, arguments, FE_DOWNWARD, reference),      \
                   IN_MODE(bits, __##name##_ru, arguments, FE_UPWARD, reference)));      \
  }
#define SINGLE(name, arguments, reference) ROUNDED(name, float, f32, bits32, arguments, reference)
#define DOUBLE(name, arguments, reference) ROUNDED(name, double, f64, bits64, arguments, reference)
SINGLE(fadd, (x, y), x + y) SINGLE(fsub, (x, y), x - y) SINGLE(fmul, (x, y), x * y) SINGLE(fdiv, (x, y), x / y)
SINGLE(frcp, (x), 1 / x) SINGLE(fsqrt, (x), sqrtf(x)) SINGLE(fmaf, (x, y, z), fmaf(x, y, z))
DOUBLE(dadd, (x, y), x + y) DOUBLE(dsub, (x, y), x - y) DOUBLE(dmul, (x, y), x * y) DOUBLE(ddiv, (x, y), x / y)
DOUBLE(drcp, (x), 1 / x) DOUBLE(dsqrt, (x), sqrt(x)) DOUBLE(fma, (x, y, z), fma(x, y, z))
SINGLE(int2float, (n), (float)(int)n) SINGLE(uint2float, (n), (float)(u32)n)
SINGLE(ll2float, (-n), (float)(s64)-n) SINGLE(ull2float, (n), (float)n)
DOUBLE(ll2double, (-n), (double)(s64)-n) DOUBLE(ull2double, (n), (double)n)
ROUNDED(double2float, double, f64, bits32, (x), (float)x)
ROUNDED(float2int, float, moderate, (u64), (x * 64), (int)lrintf(x * 64))
ROUNDED(double2ll, double, moderate, (u64), (x * 0x1p40), llrint(x * 0x1p40))

// EXACT compares an intrinsic on the 32-bit p, q and r with an expression.
#define EXACT(name, arguments, reference)            \
  CASE(exact_##name) {                               \
    u32 p = a, q = b, r = c;                         \
    return (u64)EITHER(__##name arguments, reference); \
  }
#ifdef HOST
// each applies f to the fields of type T in p and q.
template <class T, class F> static u32 each(u32 p, u32 q, F f) {
  u32 result = 0;
  for (u32 at = 0; at < 32; at += 8 * sizeof(T)) result |= (f((T)(p >> at), (T)(q >> at)) & (1 << 8 * sizeof(T)) - 1) << at;
  return result;
}
static int clamp(int x, int least, int most) { return x < least ? least : x > most ? most : x; }
#endif
#define EACH(name, T, expression) EXACT(name, (p, q), each<T>(p, q, [](int x, int y) { return expression; }))
EXACT(mulhi, (p, q), (int)((s64)(int)p * (int)q >> 32))
EXACT(umul64hi, (a, b), (unsigned __int128)a * b >> 64)
EXACT(mul64hi, (a, b), (__int128)(s64)a * (s64)b >> 64)
EXACT(mul24, (p, q), (int)((s64)((int)(p << 8) >> 8) * ((int)(q << 8) >> 8)))
EXACT(usad, (p, q, r), (p > q ? p - q : q - p) + r)
EXACT(rhadd, (p, q), ((s64)(int)p + (int)q + 1) >> 1)
EXACT(ffsll, (a), __builtin_ffsl(a))
EXACT(funnelshift_lc, (p, q, r % 40), (u32)(((u64)q << 32 | p) << (r % 40 < 32 ? r % 40 : 32) >> 32))
EXACT(byte_perm, (p, q, 0x3614), p >> 24 << 24 | (q & 0xff0000) | (p & 0xff00) | (q & 0xff))
EACH(vadd4, u8, x + y) EACH(vsub2, short, x - y) EACH(vabsdiffu4, u8, abs(x - y)) EACH(vabsdiffs2, short, abs(x - y))
EACH(vaddss4, signed char, clamp(x + y, -128, 127)) EACH(vsubus2, u16, clamp(x - y, 0, 65535))
EACH(vavgu4, u8, (x + y + 1) / 2) EACH(vavgs2, short, x + y < 0 ? (x + y) >> 1 : (x + y + 1) >> 1)
EACH(vmaxs2, short, x > y ? x : y) EACH(vminu4, u8, x < y ? x : y)
EACH(vcmpgts4, signed char, -(x > y)) EACH(vsetleu2, u16, x <= y)
EACH(vimax_s16x2_relu, short, clamp(x > y ? x : y, 0, 32767))
