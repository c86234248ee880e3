#include "go_asm.h"
#include "textflag.h"
#include "avx2_amd64.h"

// The arithmetic that AVX2 does well. A floating-point handler declines when an active
// lane is NaN.

#define BINARY32(name, op) HANDLER(name); GET32(1); WITH32(op, 2); RESULT32
#define BINARY64(name, op) HANDLER(name); GET64(1); WITH64(op, 2); RESULT64

// WIDENED combines a 64-bit row with a 32-bit one.
#define WIDENED(op, n, y) VPMOVZXDQ HALFPART(AX, n), Y12; op Y12, y, y
#define SHIFT64(name, op) HANDLER(name); GET64(1); OPERAND(2, AX); ROW64(WIDENED, op); RESULT64

BINARY32(add32<>, VPADDD)
BINARY32(sub32<>, VPSUBD)
BINARY32(mul32<>, VPMULLD)
BINARY32(and32<>, VPAND)
BINARY32(or32<>, VPOR)
BINARY32(xor32<>, VPXOR)
BINARY32(shl32<>, VPSLLVD)
BINARY32(shrU32<>, VPSRLVD)
BINARY32(shrS32<>, VPSRAVD)
BINARY32(minS32<>, VPMINSD)
BINARY32(maxS32<>, VPMAXSD)
BINARY32(minU32<>, VPMINUD)
BINARY32(maxU32<>, VPMAXUD)
BINARY64(add64<>, VPADDQ)
BINARY64(sub64<>, VPSUBQ)
BINARY64(and64<>, VPAND)
BINARY64(or64<>, VPOR)
BINARY64(xor64<>, VPXOR)
SHIFT64(shl64<>, VPSLLVQ)
SHIFT64(shrU64<>, VPSRLVQ)

// FROM32 combines a constant with the first operand.
#define FROM32(name, op, k) HANDLER(name); SPLAT(k, Y12); ROW32(COPYY12, VMOVDQA); WITH32(op, 1); RESULT32
#define WIDENING(name, op)  HANDLER(name); WIDEN(op, 1); RESULT64

FROM32(neg32<>, VPSUBD, 0)
FROM32(not32<>, VPXOR, -1)
FROM32(widenU16<>, VPAND, 0xffff)
WIDENING(widenS32<>, VPMOVSXDQ)
WIDENING(widenU32<>, VPMOVZXDQ)
WIDENING(s32ToF64<>, VCVTDQ2PD)

#define PRODUCT(op)       WIDEN(VPMOVZXDQ, 1); OPERAND(2, AX); ROW64(WIDENED, op)
#define MULWIDE(name, op) HANDLER(name); PRODUCT(op); RESULT64
#define MADWIDE(name, op) HANDLER(name); PRODUCT(op); WITH64(VPADDQ, 3); RESULT64
#define MULHIGH(name, op) HANDLER(name); PRODUCT(op); NARROW(0xdd); RESULT32

MULWIDE(mulWideS32<>, VPMULDQ)
MULWIDE(mulWideU32<>, VPMULUDQ)
MADWIDE(madWideS32<>, VPMULDQ)
MADWIDE(madWideU32<>, VPMULUDQ)
MULHIGH(mulHighS32<>, VPMULDQ)
MULHIGH(mulHighU32<>, VPMULUDQ)

// TIMES64 multiplies by long multiplication in 32-bit digits.
#define TIMES64(op, n, y) \
	VPSRLQ   $32, y, Y12; \
	VPMULUDQ PART(AX, n), Y12, Y12; \
	VPSHUFD  $0xb1, PART(AX, n), Y13; \
	VPMULUDQ y, Y13, Y13; \
	VPADDQ   Y13, Y12, Y12; \
	VPSLLQ   $32, Y12, Y12; \
	VPMULUDQ PART(AX, n), y, y; \
	VPADDQ   Y12, y, y

HANDLER(mul64<>)
	GET64(1)
	OPERAND(2, AX)
	ROW64(TIMES64, NOP)
	RESULT64

HANDLER(mad64<>)
	GET64(1)
	OPERAND(2, AX)
	ROW64(TIMES64, NOP)
	WITH64(VPADDQ, 3)
	RESULT64

HANDLER(mad32<>)
	GET32(1)
	WITH32(VPMULLD, 2)
	WITH32(VPADDD, 3)
	RESULT32

HANDLER(mov32<>)
	GET32(1)
	RESULT32

HANDLER(mov64<>)
	GET64(1)
	RESULT64

HANDLER(narrow64<>)
	GET64(1)
	NARROW(0x88)
	RESULT32

#define NAN32(y, mask)   VCMPPS $3, y, y, Y12; VPAND mask, Y12, Y12; VPOR Y12, Y13, Y13
#define NAN64(op, n, y)  VCMPPD $3, y, y, Y12; SIGN64(op, n, Y12)
#define NUMBERS32        VPXOR Y13, Y13, Y13; NAN32(Y0, Y8); NAN32(Y1, Y9); NAN32(Y2, Y10); NAN32(Y3, Y11); VPTEST Y13, Y13; DECLINE_UNLESS(JZ)
#define NUMBERS64        XORL DX, DX; ROW64(NAN64, NOP); TESTL ACTIVE, DX; DECLINE_UNLESS(JZ)
#define FUSED(op, n, y)  VMOVDQA PART(BX, n), Y12; op PART(CX, n), Y12, y

#define FLOAT32(name, op)     HANDLER(name); GET32(1); WITH32(op, 2); NUMBERS32; RESULT32
#define FLOAT64(name, op)     HANDLER(name); GET64(1); WITH64(op, 2); NUMBERS64; RESULT64
#define UNARY32(name, op)     HANDLER(name); OPERAND(1, AX); ROW32(READ, op); NUMBERS32; RESULT32
#define SIGNBIT(name, op, k)  HANDLER(name); GET32(1); NUMBERS32; SPLAT(k, Y12); ROW32(WITHY12, op); RESULT32

FLOAT32(addF32<>, VADDPS)
FLOAT64(addF64<>, VADDPD)
FLOAT32(subF32<>, VSUBPS)
FLOAT64(subF64<>, VSUBPD)
FLOAT32(mulF32<>, VMULPS)
FLOAT64(mulF64<>, VMULPD)
FLOAT32(divF32<>, VDIVPS)
FLOAT64(divF64<>, VDIVPD)
UNARY32(sqrtF32<>, VSQRTPS)
UNARY32(s32ToF32<>, VCVTDQ2PS)
SIGNBIT(negF32<>, VPXOR, 0x80000000)
SIGNBIT(absF32<>, VPAND, 0x7fffffff)

HANDLER(fmaF32<>)
	GET32(3)
	OPERAND(1, BX)
	OPERAND(2, CX)
	ROW32(FUSED, VFMADD231PS)
	NUMBERS32
	RESULT32

HANDLER(fmaF64<>)
	GET64(3)
	OPERAND(1, BX)
	OPERAND(2, CX)
	ROW64(FUSED, VFMADD231PD)
	NUMBERS64
	RESULT64

// The comparisons ask whether the second source equals or exceeds the first. Y12 has
// the sign bits that make a signed comparison an unsigned one.
#define UNSIGNED(op, n, y)     VPXOR PART(AX, n), Y12, Y13; VPXOR Y12, y, y; op Y13, y, y
#define ORDERED32(how, n, y)   VCMPPS $how, PART(AX, n), y, y
#define ORDERED64(how, n, y)   VCMPPD $how, PART(AX, n), y, y
#define COMPARE32(name, step, op) \
	HANDLER(name); SPLAT(0x80000000, Y12); GET32(2); OPERAND(1, AX); ROW32(step, op); SIGNS32; RESULTCOMPARISON
#define COMPARE64(name, step, op) \
	HANDLER(name); SPLAT(1, Y12); VPSLLQ $63, Y12, Y12; GET64(2); OPERAND(1, AX); ROW64(step, op); SIGNS64; RESULTCOMPARISON

COMPARE32(eq32<>, COMBINE, VPCMPEQD)
COMPARE32(ltS32<>, COMBINE, VPCMPGTD)
COMPARE32(ltU32<>, UNSIGNED, VPCMPGTD)
COMPARE32(eqF32<>, ORDERED32, 0)
COMPARE32(ltF32<>, ORDERED32, 0x1e)
COMPARE32(leF32<>, ORDERED32, 0x1d)
COMPARE64(eq64<>, COMBINE, VPCMPEQQ)
COMPARE64(ltS64<>, COMBINE, VPCMPGTQ)
COMPARE64(ltU64<>, UNSIGNED, VPCMPGTQ)
COMPARE64(eqF64<>, ORDERED64, 0)
COMPARE64(ltF64<>, ORDERED64, 0x1e)
COMPARE64(leF64<>, ORDERED64, 0x1d)

// CHOOSE takes the lanes of the row at AX that the predicate in Y12 has.
#define CHOOSE32(op, n, y) VPSRLVD ·laneNumbers+(32*n)(SB), Y12, Y13; VPSLLD $31, Y13, Y13; op Y13, PART(AX, n), y, y
#define CHOOSE64(op, n, y) VPMOVZXDQ ·laneNumbers+(16*n)(SB), Y13; VPSRLVQ Y13, Y12, Y13; VPSLLQ $63, Y13, Y13; op Y13, PART(AX, n), y, y
#define CONDITION          OPERAND(3, AX); VPBROADCASTD PART(AX, 0), Y12; OPERAND(1, AX)

HANDLER(select32<>)
	GET32(2)
	CONDITION
	ROW32(CHOOSE32, VBLENDVPS)
	RESULT32

HANDLER(select64<>)
	GET64(2)
	CONDITION
	ROW64(CHOOSE64, VBLENDVPD)
	RESULT64

// The handlers by name.
#define TABLE ·avx2Arithmetic
ENTRY(0, add32<>, "add32")
ENTRY(1, sub32<>, "sub32")
ENTRY(2, mul32<>, "mul32")
ENTRY(3, and32<>, "and32")
ENTRY(4, or32<>, "or32")
ENTRY(5, xor32<>, "xor32")
ENTRY(6, shl32<>, "shl32")
ENTRY(7, shrU32<>, "shrU32")
ENTRY(8, shrS32<>, "shrS32")
ENTRY(9, minS32<>, "minS32")
ENTRY(10, maxS32<>, "maxS32")
ENTRY(11, minU32<>, "minU32")
ENTRY(12, maxU32<>, "maxU32")
ENTRY(13, add64<>, "add64")
ENTRY(14, sub64<>, "sub64")
ENTRY(15, and64<>, "and64")
ENTRY(16, or64<>, "or64")
ENTRY(17, xor64<>, "xor64")
ENTRY(18, shl64<>, "shl64")
ENTRY(19, shrU64<>, "shrU64")
ENTRY(20, neg32<>, "neg32")
ENTRY(21, not32<>, "not32")
ENTRY(22, widenU16<>, "widenU16")
ENTRY(23, widenS32<>, "widenS32")
ENTRY(24, widenU32<>, "widenU32")
ENTRY(25, s32ToF64<>, "s32ToF64")
ENTRY(26, mulWideS32<>, "mulWideS32")
ENTRY(27, mulWideU32<>, "mulWideU32")
ENTRY(28, madWideS32<>, "madWideS32")
ENTRY(29, madWideU32<>, "madWideU32")
ENTRY(30, mulHighS32<>, "mulHighS32")
ENTRY(31, mulHighU32<>, "mulHighU32")
ENTRY(32, mul64<>, "mul64")
ENTRY(33, mad64<>, "mad64")
ENTRY(34, mad32<>, "mad32")
ENTRY(35, mov32<>, "mov32")
ENTRY(36, mov64<>, "mov64")
ENTRY(37, narrow64<>, "narrow64")
ENTRY(38, addF32<>, "addF32")
ENTRY(39, addF64<>, "addF64")
ENTRY(40, subF32<>, "subF32")
ENTRY(41, subF64<>, "subF64")
ENTRY(42, mulF32<>, "mulF32")
ENTRY(43, mulF64<>, "mulF64")
ENTRY(44, divF32<>, "divF32")
ENTRY(45, divF64<>, "divF64")
ENTRY(46, sqrtF32<>, "sqrtF32")
ENTRY(47, s32ToF32<>, "s32ToF32")
ENTRY(48, negF32<>, "negF32")
ENTRY(49, absF32<>, "absF32")
ENTRY(50, fmaF32<>, "fmaF32")
ENTRY(51, fmaF64<>, "fmaF64")
ENTRY(52, eq32<>, "eq32")
ENTRY(53, ltS32<>, "ltS32")
ENTRY(54, ltU32<>, "ltU32")
ENTRY(55, eqF32<>, "eqF32")
ENTRY(56, ltF32<>, "ltF32")
ENTRY(57, leF32<>, "leF32")
ENTRY(58, eq64<>, "eq64")
ENTRY(59, ltS64<>, "ltS64")
ENTRY(60, ltU64<>, "ltU64")
ENTRY(61, eqF64<>, "eqF64")
ENTRY(62, ltF64<>, "ltF64")
ENTRY(63, leF64<>, "leF64")
ENTRY(64, select32<>, "select32")
ENTRY(65, select64<>, "select64")
GLOBL TABLE(SB), RODATA, $(66*handlerEntry__size)
