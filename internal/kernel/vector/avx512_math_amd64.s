#include "go_asm.h"
#include "textflag.h"
#include "avx512_amd64.h"

// What libdevice, fast-math builds, half precision and hashes spend their time in.

#define BOTH(step) step(Z16); step(Z17)

// SECOND reads operand n into Z18 and Z19, and THIRD into Z20 and Z21.
#define SECOND(n) OPERAND(n, AX); VMOVDQA32 HALF(AX, 0), Z18; VMOVDQA32 HALF(AX, 1), Z19
#define THIRD(n)  OPERAND(n, AX); VMOVDQA32 HALF(AX, 0), Z20; VMOVDQA32 HALF(AX, 1), Z21
#define COMBINE(op) op Z18, Z16, Z16; op Z19, Z17, Z17

// FLUSH leaves only the sign of a subnormal. SIGNS must come first.
#define SIGNS    SPLAT(0x80000000, Z30)
#define FLUSH(z) VFPCLASSPSZ $0x20, z, K5; VPANDD Z30, z, K5, z
#define FLUSHED2 SIGNS; GET32(1); SECOND(2); BOTH(FLUSH); FLUSH(Z18); FLUSH(Z19)
#define FLUSHED(name, op) HANDLER(name); FLUSHED2; COMBINE(op); NUMBERS32; BOTH(FLUSH); RESULT32

FLUSHED(addFlush<>, VADDPS)
FLUSHED(subFlush<>, VSUBPS)

#define FUSE(op) op Z20, Z18, Z16; op Z21, Z19, Z17; NUMBERS32

HANDLER(fmaFlush<>)
	FLUSHED2
	THIRD(3)
	FLUSH(Z20)
	FLUSH(Z21)
	FUSE(VFMADD213PS)
	BOTH(FLUSH)
	RESULT32

HANDLER(fmaDown<>)
	GET32(1)
	SECOND(2)
	THIRD(3)
	FUSE(VFMADD213PS.RD_SAE)
	RESULT32

#define ONE SPLAT(0x3f800000, Z20)
#define RECIPROCAL(z) VDIVPS z, Z20, z

HANDLER(rcpF32<>)
	GET32(1)
	ONE
	BOTH(RECIPROCAL)
	NUMBERS32
	RESULT32

HANDLER(rcpFlush<>)
	SIGNS
	GET32(1)
	ONE
	BOTH(FLUSH)
	BOTH(RECIPROCAL)
	NUMBERS32
	BOTH(FLUSH)
	RESULT32

// VMAXPS gives the operand that is written first for a NaN and for two zeros.
#define SATURATE(z) VMAXPS Z21, z, z; VMINPS Z20, z, z

HANDLER(saturate<>)
	GET32(1)
	ONE
	VPXORD Z21, Z21, Z21
	BOTH(SATURATE)
	RESULT32

#define WHOLE(name, mode) HANDLER(name); GET32(1); NUMBERS32; VRNDSCALEPS $mode, Z16, Z16; VRNDSCALEPS $mode, Z17, Z17; RESULT32

WHOLE(nearestWhole<>, 8)
WHOLE(floor<>, 9)
WHOLE(ceiling<>, 10)
WHOLE(truncate<>, 11)

HANDLER(sqrtF64<>)
	GET64(1)
	VSQRTPD Z16, Z16
	VSQRTPD Z17, Z17
	VSQRTPD Z18, Z18
	VSQRTPD Z19, Z19
	NUMBERS64
	RESULT64

// EXP2 follows exp2 in approximate.go step by step, on four vectors at once.
#define TERM(k) \
	VBROADCASTSD ·exp2Terms+(8*k)(SB), Z28; \
	VFMADD213PD  Z28, Z20, Z16; \
	VFMADD213PD  Z28, Z21, Z17; \
	VFMADD213PD  Z28, Z22, Z18; \
	VFMADD213PD  Z28, Z23, Z19
#define SPLIT(f, n, sum) \
	VRANGEPD     $2, Z28, f, f; \
	VRNDSCALEPD  $8, f, n; \
	VSUBPD       n, f, f; \
	VBROADCASTSD ·exp2Terms(SB), sum
#define EXP2 \
	GET32(1); \
	NUMBERS32; \
	WIDEN(VCVTPS2PD, 1, Z20, Z21, Z22, Z23); \
	SPLAT(const_exp2Limit, Y28); \
	VCVTDQ2PD Y28, Z28; \
	SPLIT(Z20, Z24, Z16); \
	SPLIT(Z21, Z25, Z17); \
	SPLIT(Z22, Z26, Z18); \
	SPLIT(Z23, Z27, Z19); \
	TERM(1); TERM(2); TERM(3); TERM(4); TERM(5); TERM(6); TERM(7); TERM(8); TERM(9); \
	VSCALEFPD Z24, Z16, Z16; \
	VSCALEFPD Z25, Z17, Z17; \
	VSCALEFPD Z26, Z18, Z18; \
	VSCALEFPD Z27, Z19, Z19; \
	NARROW(VCVTPD2PS)

HANDLER(exp2<>)
	EXP2
	RESULT32

// A subnormal operand gives 1 whether or not it is flushed.
HANDLER(exp2Flush<>)
	EXP2
	SIGNS
	BOTH(FLUSH)
	RESULT32

// An f32 has over twice the precision of an f16, so rounding twice does no harm.
#define FROMHALF(z) VPMOVDW z, Y22; VCVTPH2PS Y22, z
#define TOHALF(z)   VCVTPS2PH $0, z, Y22; VPMOVZXWD Y22, z
#define HALVES(name, op) \
	HANDLER(name); \
	GET32(1); \
	SECOND(2); \
	BOTH(FROMHALF); \
	FROMHALF(Z18); \
	FROMHALF(Z19); \
	COMBINE(op); \
	NUMBERS32; \
	BOTH(TOHALF); \
	RESULT32

HALVES(addF16<>, VADDPS)
HALVES(subF16<>, VSUBPS)
HALVES(mulF16<>, VMULPS)

#define FROMBFLOAT(z) VPSLLD $16, z, z
#define TOBFLOAT(z)   VPSLLD $15, z, Z22; VPSRLD $31, Z22, Z22; VPADDD Z20, z, z; VPADDD Z22, z, z; VPSRLD $16, z, z
#define FROM16(name, step) HANDLER(name); GET32(1); BOTH(step); NUMBERS32; RESULT32
#define TO16(name, step)   HANDLER(name); GET32(1); NUMBERS32; SPLAT(0x7fff, Z20); BOTH(step); RESULT32

FROM16(f16ToF32<>, FROMHALF)
FROM16(bf16ToF32<>, FROMBFLOAT)
TO16(f32ToF16<>, TOHALF)
TO16(f32ToBF16<>, TOBFLOAT)

// A vector shift by 32 or more gives zero.
#define LIMIT(k, a, b) SPLAT(k, Z22); VPANDD Z22, a, a; VPANDD Z22, b, b
#define FUNNEL(name, near, far, toward, away) \
	HANDLER(name); \
	GET32(near); \
	SECOND(far); \
	THIRD(3); \
	LIMIT(31, Z20, Z21); \
	toward Z20, Z16, Z16; \
	toward Z21, Z17, Z17; \
	SPLAT(32, Z22); \
	VPSUBD Z20, Z22, Z20; \
	VPSUBD Z21, Z22, Z21; \
	away   Z20, Z18, Z18; \
	away   Z21, Z19, Z19; \
	COMBINE(VPORD); \
	RESULT32

FUNNEL(funnelLeft<>, 2, 1, VPSLLVD, VPSRLVD)
FUNNEL(funnelRight<>, 1, 2, VPSRLVD, VPSLLVD)

HANDLER(extractU32<>)
	GET32(1)
	SECOND(2)
	THIRD(3)
	LIMIT(255, Z18, Z19)
	LIMIT(255, Z20, Z21)
	COMBINE(VPSRLVD)
	SPLAT(-1, Z22)
	VPSLLVD Z20, Z22, Z20
	VPSLLVD Z21, Z22, Z21
	VPANDND Z16, Z20, Z16
	VPANDND Z17, Z21, Z17
	RESULT32

// The handlers by name.
#define TABLE ·avx512Math
ENTRY(0, addFlush<>, "addFlush")
ENTRY(1, subFlush<>, "subFlush")
ENTRY(2, fmaFlush<>, "fmaFlush")
ENTRY(3, fmaDown<>, "fmaDown")
ENTRY(4, rcpF32<>, "rcpF32")
ENTRY(5, rcpFlush<>, "rcpFlush")
ENTRY(6, saturate<>, "saturate")
ENTRY(7, nearestWhole<>, "nearestWhole")
ENTRY(8, floor<>, "floor")
ENTRY(9, ceiling<>, "ceiling")
ENTRY(10, truncate<>, "truncate")
ENTRY(11, sqrtF64<>, "sqrtF64")
ENTRY(12, exp2<>, "exp2")
ENTRY(13, exp2Flush<>, "exp2Flush")
ENTRY(14, addF16<>, "addF16")
ENTRY(15, subF16<>, "subF16")
ENTRY(16, mulF16<>, "mulF16")
ENTRY(17, f16ToF32<>, "f16ToF32")
ENTRY(18, bf16ToF32<>, "bf16ToF32")
ENTRY(19, f32ToF16<>, "f32ToF16")
ENTRY(20, f32ToBF16<>, "f32ToBF16")
ENTRY(21, funnelLeft<>, "funnelLeft")
ENTRY(22, funnelRight<>, "funnelRight")
ENTRY(23, extractU32<>, "extractU32")
GLOBL TABLE(SB), RODATA, $(24*handlerEntry__size)
