// OpenCL C with no library: vector types, address spaces and barriers.
#include "case.h"

#define CONVERT __builtin_convertvector

CASE(chars) {
  char8 x = as_char8(a), y = as_char8(b);
  uchar8 z = as_uchar8(c);
  return as_ulong((x > y ? x.s76543210 : y >> (char8)3) ^ as_char8(z * z.s10325476 + z / (as_uchar8(y) | (uchar8)1)));
}

CASE(shorts) {
  short4 x = as_short4(a), y = as_short4(b);
  int4 wide = CONVERT(x, int4) * CONVERT(y.wzyx, int4) >> 7;
  ushort4 sum = as_ushort4(c) + as_ushort4(x < y ? x : y);
  sum.odd = sum.even - CONVERT(wide.hi, ushort2);
  return as_ulong(sum);
}

static __attribute__((noinline)) float3 crossProduct(float3 p, float3 q) { return p.yzx * q.zxy - p.zxy * q.yzx; }

CASE(floats) {
  float4 p = CONVERT(as_short4(a), float4) / 7.0f, q = CONVERT(as_uchar8(b).even, float4);
  float3 r = crossProduct(p.xyz, q.wzy);
  int3 whole = CONVERT(r, int3);
  return mix(mix(bits32(r.x), bits32(r[c % 3])), whole.y + (r < q.xyz).z);
}

CASE(wide_loads) {
  ulong4 x = ((global const ulong4 *)in)[i / 2];
  uchar16 y = ((global const uchar16 *)in)[i];
  double2 z = CONVERT(x.lo >> 20, double2) * (double2)(0.5, -3.0);
  return mix(mix(x[a % 4], y[b % 16]), bits64(z.x + z.y));
}

constant int4 table[3] = {(int4)(1, 2, 3, 4), (int4)(-5), (int4)(6, -7, 8, -9)};
CASE(constants) { return table[a % 3][b % 4]; }

#ifdef HOST
u64 local_memory(global const u64 *in, u32 i) { return in[3 * (i ^ (BLOCK - 1))] + in[3 * (i / BLOCK * BLOCK)]; }
#else
kernel __attribute__((reqd_work_group_size(BLOCK, 1, 1))) void local_memory(global const u64 *restrict in, global u64 *out) {
  local u64 tile[BLOCK];
  u32 i = thread();
  tile[i % BLOCK] = in[3 * i];
  __syncthreads();
  out[i] = tile[BLOCK - 1 - i % BLOCK] + tile[0];
}
#endif
