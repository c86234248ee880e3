// The headers for the narrow formats use PTX instructions on a GPU, and NVIDIA's
// own software on the host, so the same source checks one against the other.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "case.h"

static DEVICE u64 bits(__half x) { return __hisnan(x) ? 0x7fff : __half_raw(x).x; }
static DEVICE u64 bits(__nv_bfloat16 x) { return __hisnan(x) ? 0x7fff : __nv_bfloat16_raw(x).x; }
static DEVICE u64 bits(__half2 x) { return bits(x.x) | bits(x.y) << 16; }
static DEVICE u64 bits(__nv_bfloat162 x) { return bits(x.x) | bits(x.y) << 16; }

// narrow spreads over the range of the narrow formats, with many ties.
static DEVICE float narrow(u64 a) { return a % 4 ? f32((u32)(a >> 8) & 0x8ffff000 & ~0u << a % 23 ^ (a & 64 ? 0x30000000 : 0x40000000)) : f32(a >> 32); }

#define FORMAT(H, T, Raw)                                                                                          \
  static DEVICE T H##Of(u64 a) { Raw raw; raw.x = a; return raw; }                                                     \
  CASE(H##_from_float) {                                                                                           \
    float x = narrow(a);                                                                                           \
    return bits(__float2##H##_rn(x)) | bits(__float2##H##_rz(x)) << 16 | bits(__float2##H##_rd(x)) << 32 |         \
           bits(__float2##H##_ru(x)) << 48;                                                                        \
  }                                                                                                                \
  CASE(H##_from_double) { return mix(bits(__double2##H(narrow(a) + narrow(a) * moderate(b) * 1e-12)), bits(__double2##H(f64(c)))); } \
  CASE(H##_from_pair) { return bits(__floats2##H##2_rn(narrow(a), narrow(b))); }                                   \
  CASE(H##_from_integer) {                                                                                         \
    s64 n = (s64)a >> b % 64;                                                                                      \
    return mix(mix(bits(__int2##H##_rn(n)), bits(__ll2##H##_rn(n))), mix(bits(__ull2##H##_rn(n)), bits(__short2##H##_rn(n)))); \
  }                                                                                                                \
  CASE(H##_to_float) { return bits32(__##H##2float(H##Of(a))); }                                                       \
  CASE(H##_to_integer) {                                                                                           \
    T x = H##Of(a);                                                                                                    \
    return mix(mix(mix(__##H##2int_rz(x), __##H##2uint_rz(x)), mix(__##H##2ll_rz(x), __##H##2ull_rz(x))),          \
               mix(mix(__##H##2short_rz(x), __##H##2ushort_rz(x)), mix(__##H##2char_rz(x), __##H##2uchar_rz(x)))); \
  }                                                                                                                \
  CASE(H##_arithmetic) {                                                                                           \
    T x = H##Of(a), y = H##Of(i % 2 ? b : a ^ b & 0x87ff);                                                                 \
    return mix(mix(mix(bits(__hadd_rn(x, y)), bits(__hsub_rn(x, y))), mix(bits(__hmul_rn(x, y)), bits(__hneg(x)))), \
               mix(mix(bits(__hmax(x, y)), bits(__hmin(x, y))), mix(bits(__hadd_sat(x, y)) & 0x7fff, bits(__habs(x))))); \
  }                                                                                                                \
  CASE(H##_pairs) {                                                                                                \
    T##2 x(H##Of(a), H##Of(a >> 16)), y(H##Of(b), H##Of(b >> 16));                                                                 \
    return mix(mix(mix(bits(__hadd2_rn(x, y)), bits(__hmul2_rn(x, y))), mix(bits(__hmin2(x, y)), bits(__hneg2(x)))), \
               mix(mix(bits(__hgeu2(x, y)), __hlt2_mask(x, y)), __hbne2(x, y) + 2 * __hleu(x.x, y.y)));            \
  }
FORMAT(half, __half, __half_raw)
FORMAT(bfloat16, __nv_bfloat16, __nv_bfloat16_raw)

#define EIGHT_BITS(name, format)                                                             \
  CASE(name##_from_floats) {                                                                 \
    float2 pair = {narrow(a), narrow(b)};                                                    \
    if (pair.x != pair.x || pair.y != pair.y) return 0;                                      \
    return __nv_cvt_float2_to_fp8x2(pair, __NV_SATFINITE, format);                           \
  }                                                                                          \
  CASE(name##_from_half) { return __hisnan(halfOf(a)) ? 0 : __nv_cvt_halfraw_to_fp8(halfOf(a), __NV_SATFINITE, format); } \
  CASE(name##_to_halves) { return bits(__half2(__nv_cvt_fp8x2_to_halfraw2(i * 0x181, format))); }
EIGHT_BITS(e4m3, __NV_E4M3)
EIGHT_BITS(e5m2, __NV_E5M2)
