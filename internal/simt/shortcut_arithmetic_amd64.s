#include "go_asm.h"
#include "textflag.h"
#include "shortcut_amd64.h"

// Arithmetic. A floating-point handler declines when an active lane is NaN, so
// that the rules for those are written only in Go.

#define BINARY32(name, op) HANDLER(name); GET32(1); WITH32(op, 2); RESULT32
#define BINARY64(name, op) HANDLER(name); GET64(1); WITH64(op, 2); RESULT64
#define SHIFT64(name, op)  HANDLER(name); WIDEN(VPMOVZXDQ, 2, Z20, Z21, Z22, Z23); GET64(1); EACH64(op); RESULT64

BINARY32(add32<>, VPADDD)
BINARY32(sub32<>, VPSUBD)
BINARY32(mul32<>, VPMULLD)
BINARY32(and32<>, VPANDD)
BINARY32(or32<>, VPORD)
BINARY32(xor32<>, VPXORD)
BINARY32(shl32<>, VPSLLVD)
BINARY32(shrU32<>, VPSRLVD)
BINARY32(shrS32<>, VPSRAVD)
BINARY32(minS32<>, VPMINSD)
BINARY32(maxS32<>, VPMAXSD)
BINARY32(minU32<>, VPMINUD)
BINARY32(maxU32<>, VPMAXUD)
BINARY64(add64<>, VPADDQ)
BINARY64(sub64<>, VPSUBQ)
BINARY64(mul64<>, VPMULLQ)
BINARY64(and64<>, VPANDQ)
BINARY64(or64<>, VPORQ)
BINARY64(xor64<>, VPXORQ)
BINARY64(minS64<>, VPMINSQ)
BINARY64(maxS64<>, VPMAXSQ)
BINARY64(minU64<>, VPMINUQ)
BINARY64(maxU64<>, VPMAXUQ)
SHIFT64(shl64<>, VPSLLVQ)
SHIFT64(shrU64<>, VPSRLVQ)
SHIFT64(shrS64<>, VPSRAVQ)

HANDLER(mov32<>)
	GET32(1)
	RESULT32

HANDLER(mov64<>)
	GET64(1)
	RESULT64

HANDLER(mad32<>)
	GET32(1)
	WITH32(VPMULLD, 2)
	WITH32(VPADDD, 3)
	RESULT32

HANDLER(mad64<>)
	GET64(1)
	WITH64(VPMULLQ, 2)
	WITH64(VPADDQ, 3)
	RESULT64

// FROM32 and FROM64 combine a constant with the first operand.
#define FROM32(name, op, k) HANDLER(name); SPLAT(k, Z16); VMOVDQA32 Z16, Z17; WITH32(op, 1); RESULT32
#define FROM64(name, op, k) HANDLER(name); SPLAT(k, Z16); VMOVDQA64 Z16, Z17; VMOVDQA64 Z16, Z18; VMOVDQA64 Z16, Z19; WITH64(op, 1); RESULT64

FROM32(neg32<>, VPSUBD, 0)
FROM32(not32<>, VPXORD, -1)
FROM32(widenU16<>, VPANDD, 0xffff)
FROM64(neg64<>, VPSUBQ, 0)
FROM64(not64<>, VPXORQ, -1)

#define PRODUCT(op) WIDEN(VPMOVZXDQ, 1, Z16, Z17, Z18, Z19); WIDEN(VPMOVZXDQ, 2, Z20, Z21, Z22, Z23); EACH64(op)
#define HIGHWORDS   VPSRLQ $32, Z16, Z16; VPSRLQ $32, Z17, Z17; VPSRLQ $32, Z18, Z18; VPSRLQ $32, Z19, Z19; NARROW(VPMOVQD)
#define MULWIDE(name, op) HANDLER(name); PRODUCT(op); RESULT64
#define MADWIDE(name, op) HANDLER(name); PRODUCT(op); WITH64(VPADDQ, 3); RESULT64
#define MULHIGH(name, op) HANDLER(name); PRODUCT(op); HIGHWORDS; RESULT32

MULWIDE(mulWideS32<>, VPMULDQ)
MULWIDE(mulWideU32<>, VPMULUDQ)
MADWIDE(madWideS32<>, VPMULDQ)
MADWIDE(madWideU32<>, VPMULUDQ)
MULHIGH(mulHighS32<>, VPMULDQ)
MULHIGH(mulHighU32<>, VPMULUDQ)

// A quotient of 32-bit integers, rounded to 53 bits, truncates to the exact one.
#define QUOTIENT(in, out) \
	GET32(2); \
	VPTESTNMD Z16, Z16, K1, K5; \
	VPTESTNMD Z17, Z17, K2, K6; \
	KORTESTW  K5, K6; \
	DECLINE_UNLESS(JZ); \
	WIDEN(in, 1, Z16, Z17, Z18, Z19); \
	WIDEN(in, 2, Z20, Z21, Z22, Z23); \
	EACH64(VDIVPD); \
	NARROW(out)
#define DIVIDE(name, in, out) HANDLER(name); QUOTIENT(in, out); RESULT32
#define REMAINDER(name, in, out) \
	HANDLER(name); \
	QUOTIENT(in, out); \
	WITH32(VPMULLD, 2); \
	WITH32(VPSUBD, 1); \
	VPXORD Z20, Z20, Z20; \
	VPSUBD Z16, Z20, Z16; \
	VPSUBD Z17, Z20, Z17; \
	RESULT32

DIVIDE(divS32<>, VCVTDQ2PD, VCVTTPD2DQ)
DIVIDE(divU32<>, VCVTUDQ2PD, VCVTTPD2UDQ)
REMAINDER(remS32<>, VCVTDQ2PD, VCVTTPD2DQ)
REMAINDER(remU32<>, VCVTUDQ2PD, VCVTTPD2UDQ)

#define UNORDERED $3
#define NUMBERS32 \
	VCMPPS   UNORDERED, Z16, Z16, K1, K5; \
	VCMPPS   UNORDERED, Z17, Z17, K2, K6; \
	KORTESTW K5, K6; \
	DECLINE_UNLESS(JZ)
#define NUMBERS64 \
	VCMPPD   UNORDERED, Z16, Z16, K1, K5; \
	VCMPPD   UNORDERED, Z17, Z17, K3, K6; \
	KORB     K5, K6, K7; \
	VCMPPD   UNORDERED, Z18, Z18, K2, K5; \
	VCMPPD   UNORDERED, Z19, Z19, K4, K6; \
	KORB     K5, K6, K5; \
	KORTESTB K5, K7; \
	DECLINE_UNLESS(JZ)
#define FLOAT32(name, op) HANDLER(name); GET32(1); WITH32(op, 2); NUMBERS32; RESULT32
#define FLOAT64(name, op) HANDLER(name); GET64(1); WITH64(op, 2); NUMBERS64; RESULT64
#define SIGN32(name, op, k) HANDLER(name); GET32(1); NUMBERS32; SPLAT(k, Z20); op Z20, Z16, Z16; op Z20, Z17, Z17; RESULT32

// VRANGEPS puts -0 below +0, as PTX does.
#define EXTREME32(name, which) \
	HANDLER(name); \
	GET32(2); \
	NUMBERS32; \
	GET32(1); \
	NUMBERS32; \
	OPERAND(2, AX); \
	VRANGEPS $which, HALF(AX, 0), Z16, Z16; \
	VRANGEPS $which, HALF(AX, 1), Z17, Z17; \
	RESULT32

FLOAT32(addF32<>, VADDPS)
FLOAT64(addF64<>, VADDPD)
FLOAT32(subF32<>, VSUBPS)
FLOAT64(subF64<>, VSUBPD)
FLOAT32(mulF32<>, VMULPS)
FLOAT64(mulF64<>, VMULPD)
FLOAT32(divF32<>, VDIVPS)
FLOAT64(divF64<>, VDIVPD)
SIGN32(negF32<>, VPXORD, 0x80000000)
SIGN32(absF32<>, VPANDD, 0x7fffffff)
EXTREME32(minF32<>, 4)
EXTREME32(maxF32<>, 5)

#define FMA(op, n, z) VMOVDQA64 HALF(BX, n), Z20; op HALF(CX, n), Z20, z

HANDLER(fmaF32<>)
	GET32(3)
	OPERAND(1, BX)
	OPERAND(2, CX)
	FMA(VFMADD231PS, 0, Z16)
	FMA(VFMADD231PS, 1, Z17)
	NUMBERS32
	RESULT32

HANDLER(fmaF64<>)
	GET64(3)
	OPERAND(1, BX)
	OPERAND(2, CX)
	FMA(VFMADD231PD, 0, Z16)
	FMA(VFMADD231PD, 1, Z17)
	FMA(VFMADD231PD, 2, Z18)
	FMA(VFMADD231PD, 3, Z19)
	NUMBERS64
	RESULT64

#define UNARY32(name, op)    HANDLER(name); GET32(1); op Z16, Z16; op Z17, Z17; NUMBERS32; RESULT32
#define WIDENING(name, op)   HANDLER(name); WIDEN(op, 1, Z16, Z17, Z18, Z19); RESULT64
#define NARROWING(name, op)  HANDLER(name); GET64(1); NARROW(op); RESULT32

UNARY32(sqrtF32<>, VSQRTPS)
UNARY32(s32ToF32<>, VCVTDQ2PS)
UNARY32(u32ToF32<>, VCVTUDQ2PS)
WIDENING(widenS32<>, VPMOVSXDQ)
WIDENING(widenU32<>, VPMOVZXDQ)
WIDENING(s32ToF64<>, VCVTDQ2PD)
NARROWING(narrow64<>, VPMOVQD)
NARROWING(s64ToF32<>, VCVTQQ2PS)
NARROWING(u64ToF32<>, VCVTUQQ2PS)

HANDLER(f32ToF64<>)
	WIDEN(VCVTPS2PD, 1, Z16, Z17, Z18, Z19)
	NUMBERS64
	RESULT64

HANDLER(f64ToF32<>)
	GET64(1)
	NARROW(VCVTPD2PS)
	NUMBERS32
	RESULT32

// The processor answers the lowest integer where PTX saturates.
HANDLER(f32ToS32<>)
	GET32(1)
	VCVTTPS2DQ Z16, Z16
	VCVTTPS2DQ Z17, Z17
	SPLAT(0x80000000, Z20)
	VPCMPEQD Z20, Z16, K1, K5
	VPCMPEQD Z20, Z17, K2, K6
	KORTESTW K5, K6
	DECLINE_UNLESS(JZ)
	RESULT32

HANDLER(pack<>)
	WIDEN(VPMOVZXDQ, 1, Z16, Z17, Z18, Z19)
	WIDEN(VPMOVZXDQ, 2, Z20, Z21, Z22, Z23)
	VPSLLQ $32, Z20, Z20
	VPSLLQ $32, Z21, Z21
	VPSLLQ $32, Z22, Z22
	VPSLLQ $32, Z23, Z23
	EACH64(VPORQ)
	RESULT64

HANDLER(unpack<>)
	GET64(1)
	NARROW(VPMOVQD)
	OPERAND(0, AX)
	PUT32
	GET64(1)
	HIGHWORDS
	OPERAND(2, AX)
	PUT32
	NEXT

// A comparison's result is inverted in the lanes of the shortcut's value.
#define COMPARE32(name, op, relation) \
	HANDLER(name); \
	GET32(1); \
	OPERAND(2, AX); \
	op       $relation, HALF(AX, 0), Z16, K5; \
	op       $relation, HALF(AX, 1), Z17, K6; \
	COMPARED
#define COMPARE64(name, op, relation) \
	HANDLER(name); \
	GET64(1); \
	OPERAND(2, AX); \
	op       $relation, HALF(AX, 0), Z16, K5; \
	op       $relation, HALF(AX, 1), Z17, K6; \
	KUNPCKBW K5, K6, K5; \
	op       $relation, HALF(AX, 2), Z18, K6; \
	op       $relation, HALF(AX, 3), Z19, K7; \
	KUNPCKBW K6, K7, K6; \
	COMPARED
#define COMPARED KUNPCKWD K5, K6, K5; KMOVD K5, DX; XORL shortcut_value(IN), DX; RESULTPRED

COMPARE32(eq32<>, VPCMPD, 0)
COMPARE32(ltS32<>, VPCMPD, 1)
COMPARE32(ltU32<>, VPCMPUD, 1)
COMPARE32(eqF32<>, VCMPPS, 0)
COMPARE32(ltF32<>, VCMPPS, 0x11)
COMPARE32(leF32<>, VCMPPS, 0x12)
COMPARE64(eq64<>, VPCMPQ, 0)
COMPARE64(ltS64<>, VPCMPQ, 1)
COMPARE64(ltU64<>, VPCMPUQ, 1)
COMPARE64(eqF64<>, VCMPPD, 0)
COMPARE64(ltF64<>, VCMPPD, 0x11)
COMPARE64(leF64<>, VCMPPD, 0x12)

HANDLER(eq16<>)
	GET32(1)
	WITH32(VPXORD, 2)
	SPLAT(0xffff, Z20)
	VPTESTNMD Z20, Z16, K5
	VPTESTNMD Z20, Z17, K6
	COMPARED

#define CHOOSE(kmov, move, byte, n, z) kmov byte(REGS)(BX*1), K5; move HALF(AX, n), K5, z

HANDLER(select32<>)
	GET32(2)
	OPERAND(1, AX)
	OPERAND(3, BX)
	CHOOSE(KMOVW, VMOVDQA32, 0, 0, Z16)
	CHOOSE(KMOVW, VMOVDQA32, 2, 1, Z17)
	RESULT32

HANDLER(select64<>)
	GET64(2)
	OPERAND(1, AX)
	OPERAND(3, BX)
	CHOOSE(KMOVB, VMOVDQA64, 0, 0, Z16)
	CHOOSE(KMOVB, VMOVDQA64, 1, 1, Z17)
	CHOOSE(KMOVB, VMOVDQA64, 2, 2, Z18)
	CHOOSE(KMOVB, VMOVDQA64, 3, 3, Z19)
	RESULT64

#define GETPRED           OPERAND(1, AX); MOVL (REGS)(AX*1), DX
#define LOGICAL(name, op) HANDLER(name); GETPRED; OPERAND(2, AX); op (REGS)(AX*1), DX; RESULTPRED

LOGICAL(andPred<>, ANDL)
LOGICAL(orPred<>, ORL)
LOGICAL(xorPred<>, XORL)

HANDLER(movPred<>)
	GETPRED
	XORL shortcut_value(IN), DX
	RESULTPRED

// The handlers by name.
ENTRY(·arithmeticHandlers, 0, add32<>, "add32")
ENTRY(·arithmeticHandlers, 1, sub32<>, "sub32")
ENTRY(·arithmeticHandlers, 2, mul32<>, "mul32")
ENTRY(·arithmeticHandlers, 3, and32<>, "and32")
ENTRY(·arithmeticHandlers, 4, or32<>, "or32")
ENTRY(·arithmeticHandlers, 5, xor32<>, "xor32")
ENTRY(·arithmeticHandlers, 6, shl32<>, "shl32")
ENTRY(·arithmeticHandlers, 7, shrU32<>, "shrU32")
ENTRY(·arithmeticHandlers, 8, shrS32<>, "shrS32")
ENTRY(·arithmeticHandlers, 9, minS32<>, "minS32")
ENTRY(·arithmeticHandlers, 10, maxS32<>, "maxS32")
ENTRY(·arithmeticHandlers, 11, minU32<>, "minU32")
ENTRY(·arithmeticHandlers, 12, maxU32<>, "maxU32")
ENTRY(·arithmeticHandlers, 13, add64<>, "add64")
ENTRY(·arithmeticHandlers, 14, sub64<>, "sub64")
ENTRY(·arithmeticHandlers, 15, mul64<>, "mul64")
ENTRY(·arithmeticHandlers, 16, and64<>, "and64")
ENTRY(·arithmeticHandlers, 17, or64<>, "or64")
ENTRY(·arithmeticHandlers, 18, xor64<>, "xor64")
ENTRY(·arithmeticHandlers, 19, minS64<>, "minS64")
ENTRY(·arithmeticHandlers, 20, maxS64<>, "maxS64")
ENTRY(·arithmeticHandlers, 21, minU64<>, "minU64")
ENTRY(·arithmeticHandlers, 22, maxU64<>, "maxU64")
ENTRY(·arithmeticHandlers, 23, shl64<>, "shl64")
ENTRY(·arithmeticHandlers, 24, shrU64<>, "shrU64")
ENTRY(·arithmeticHandlers, 25, shrS64<>, "shrS64")
ENTRY(·arithmeticHandlers, 26, mov32<>, "mov32")
ENTRY(·arithmeticHandlers, 27, mov64<>, "mov64")
ENTRY(·arithmeticHandlers, 28, mad32<>, "mad32")
ENTRY(·arithmeticHandlers, 29, mad64<>, "mad64")
ENTRY(·arithmeticHandlers, 30, neg32<>, "neg32")
ENTRY(·arithmeticHandlers, 31, not32<>, "not32")
ENTRY(·arithmeticHandlers, 32, widenU16<>, "widenU16")
ENTRY(·arithmeticHandlers, 33, neg64<>, "neg64")
ENTRY(·arithmeticHandlers, 34, not64<>, "not64")
ENTRY(·arithmeticHandlers, 35, mulWideS32<>, "mulWideS32")
ENTRY(·arithmeticHandlers, 36, mulWideU32<>, "mulWideU32")
ENTRY(·arithmeticHandlers, 37, madWideS32<>, "madWideS32")
ENTRY(·arithmeticHandlers, 38, madWideU32<>, "madWideU32")
ENTRY(·arithmeticHandlers, 39, mulHighS32<>, "mulHighS32")
ENTRY(·arithmeticHandlers, 40, mulHighU32<>, "mulHighU32")
ENTRY(·arithmeticHandlers, 41, divS32<>, "divS32")
ENTRY(·arithmeticHandlers, 42, divU32<>, "divU32")
ENTRY(·arithmeticHandlers, 43, remS32<>, "remS32")
ENTRY(·arithmeticHandlers, 44, remU32<>, "remU32")
ENTRY(·arithmeticHandlers, 45, addF32<>, "addF32")
ENTRY(·arithmeticHandlers, 46, addF64<>, "addF64")
ENTRY(·arithmeticHandlers, 47, subF32<>, "subF32")
ENTRY(·arithmeticHandlers, 48, subF64<>, "subF64")
ENTRY(·arithmeticHandlers, 49, mulF32<>, "mulF32")
ENTRY(·arithmeticHandlers, 50, mulF64<>, "mulF64")
ENTRY(·arithmeticHandlers, 51, divF32<>, "divF32")
ENTRY(·arithmeticHandlers, 52, divF64<>, "divF64")
ENTRY(·arithmeticHandlers, 53, negF32<>, "negF32")
ENTRY(·arithmeticHandlers, 54, absF32<>, "absF32")
ENTRY(·arithmeticHandlers, 55, minF32<>, "minF32")
ENTRY(·arithmeticHandlers, 56, maxF32<>, "maxF32")
ENTRY(·arithmeticHandlers, 57, fmaF32<>, "fmaF32")
ENTRY(·arithmeticHandlers, 58, fmaF64<>, "fmaF64")
ENTRY(·arithmeticHandlers, 59, sqrtF32<>, "sqrtF32")
ENTRY(·arithmeticHandlers, 60, s32ToF32<>, "s32ToF32")
ENTRY(·arithmeticHandlers, 61, u32ToF32<>, "u32ToF32")
ENTRY(·arithmeticHandlers, 62, widenS32<>, "widenS32")
ENTRY(·arithmeticHandlers, 63, widenU32<>, "widenU32")
ENTRY(·arithmeticHandlers, 64, s32ToF64<>, "s32ToF64")
ENTRY(·arithmeticHandlers, 65, narrow64<>, "narrow64")
ENTRY(·arithmeticHandlers, 66, s64ToF32<>, "s64ToF32")
ENTRY(·arithmeticHandlers, 67, u64ToF32<>, "u64ToF32")
ENTRY(·arithmeticHandlers, 68, f32ToF64<>, "f32ToF64")
ENTRY(·arithmeticHandlers, 69, f64ToF32<>, "f64ToF32")
ENTRY(·arithmeticHandlers, 70, f32ToS32<>, "f32ToS32")
ENTRY(·arithmeticHandlers, 71, pack<>, "pack")
ENTRY(·arithmeticHandlers, 72, unpack<>, "unpack")
ENTRY(·arithmeticHandlers, 73, eq32<>, "eq32")
ENTRY(·arithmeticHandlers, 74, ltS32<>, "ltS32")
ENTRY(·arithmeticHandlers, 75, ltU32<>, "ltU32")
ENTRY(·arithmeticHandlers, 76, eqF32<>, "eqF32")
ENTRY(·arithmeticHandlers, 77, ltF32<>, "ltF32")
ENTRY(·arithmeticHandlers, 78, leF32<>, "leF32")
ENTRY(·arithmeticHandlers, 79, eq64<>, "eq64")
ENTRY(·arithmeticHandlers, 80, ltS64<>, "ltS64")
ENTRY(·arithmeticHandlers, 81, ltU64<>, "ltU64")
ENTRY(·arithmeticHandlers, 82, eqF64<>, "eqF64")
ENTRY(·arithmeticHandlers, 83, ltF64<>, "ltF64")
ENTRY(·arithmeticHandlers, 84, leF64<>, "leF64")
ENTRY(·arithmeticHandlers, 85, eq16<>, "eq16")
ENTRY(·arithmeticHandlers, 86, select32<>, "select32")
ENTRY(·arithmeticHandlers, 87, select64<>, "select64")
ENTRY(·arithmeticHandlers, 88, andPred<>, "andPred")
ENTRY(·arithmeticHandlers, 89, orPred<>, "orPred")
ENTRY(·arithmeticHandlers, 90, xorPred<>, "xorPred")
ENTRY(·arithmeticHandlers, 91, movPred<>, "movPred")
GLOBL ·arithmeticHandlers(SB), RODATA, $(92*handlerEntry__size)
