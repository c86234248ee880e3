#include "go_asm.h"
#include "textflag.h"
#include "avx512_amd64.h"

// func runAVX512(w *Warp, in, stop *Shortcut)
TEXT ·runAVX512(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ     w+0(FP), WARP
	MOVQ     in+8(FP), IN
	MOVQ     stop+16(FP), STOP
	BEGIN
	KMOVD    ACTIVE, K1
	KSHIFTRD $8, K1, K3
	KSHIFTRD $16, K1, K2
	KSHIFTRD $24, K1, K4
	JMP      Shortcut_handler(IN)

HANDLER(threadID<>)
	MOVQ Shortcut_value(IN), AX
	VMOVDQU32 (WARP)(AX*1), Z16
	VMOVDQU32 64(WARP)(AX*1), Z17
	RESULT32

HANDLER(blockField<>)
	BLOCKFIELD
	VPBROADCASTD (AX), Z16
	VMOVDQA32 Z16, Z17
	RESULT32

HANDLER(argument32<>)
	ARGUMENT
	VPBROADCASTD (AX), Z16
	VMOVDQA32 Z16, Z17
	RESULT32

HANDLER(argument64<>)
	ARGUMENT
	VPBROADCASTQ (AX), Z16
	VMOVDQA64 Z16, Z17
	VMOVDQA64 Z16, Z18
	VMOVDQA64 Z16, Z19
	RESULT64

// The shuffles handle a converged warp with a full member mask, in a block that is
// not watched. Each mode turns the lanes in Z24, b in Z25 and the segment masks in
// Z26 into source lanes in z, and compares those with the bounds in Z27.
#define UP(z, k)        VPSUBD Z25, Z24, z; VPCMPD $5, Z27, z, k
#define DOWN(z, k)      VPADDD Z25, Z24, z; VPCMPD $2, Z27, z, k
#define BUTTERFLY(z, k) VPXORD Z25, Z24, z; VPCMPD $2, Z27, z, k
#define INDEX(z, k)     VMOVDQA32 Z26, z; VPTERNLOGD $0xca, Z25, Z24, z; VPCMPD $2, Z27, z, k

#define SHUFFLEHALF(mode, n, z, k) \
	VMOVDQU32  ·laneNumbers+(64*n)(SB), Z24; \
	VPANDD     HALF(BX, n), Z23, Z25; \
	VPSRLD     $8, HALF(CX, n), Z26; \
	VPANDD     Z23, Z26, Z26; \
	VPANDD     HALF(CX, n), Z23, Z27; \
	VPTERNLOGD $0xb8, Z24, Z26, Z27; \
	mode(z, k); \
	VPBLENDMD  z, Z24, k, z; \
	VPERMI2D   Z21, Z20, z

#define SHUFFLE(name, mode) \
	HANDLER(name); \
	MOVQ       Warp_Block(WARP), AX; \
	MOVQ       Block_Races(AX), AX; \
	TESTQ      AX, AX; \
	DECLINE_UNLESS(JZ); \
	CMPL       ACTIVE, $-1; \
	DECLINE_UNLESS(JEQ); \
	SPLAT(-1, Z23); \
	MOVQ       Shortcut_value(IN), AX; \
	VPCMPD     $4, HALF(AX, 0), Z23, K1, K5; \
	VPCMPD     $4, HALF(AX, 1), Z23, K2, K6; \
	KORTESTW   K5, K6; \
	DECLINE_UNLESS(JZ); \
	VPSRLD     $27, Z23, Z23; \
	OPERAND(1, AX); \
	OPERAND(2, BX); \
	OPERAND(3, CX); \
	VMOVDQA32  HALF(AX, 0), Z20; \
	VMOVDQA32  HALF(AX, 1), Z21; \
	SHUFFLEHALF(mode, 0, Z16, K5); \
	SHUFFLEHALF(mode, 1, Z17, K6); \
	OPERAND(4, AX); \
	KMOVW      K5, (REGS)(AX*1); \
	KMOVW      K6, 2(REGS)(AX*1); \
	RESULT32

SHUFFLE(upShuffle<>, UP)
SHUFFLE(downShuffle<>, DOWN)
SHUFFLE(bflyShuffle<>, BUTTERFLY)
SHUFFLE(idxShuffle<>, INDEX)

// The handlers by name.
#define TABLE ·avx512Warp
ENTRY(0, threadID<>, "threadID")
ENTRY(1, blockField<>, "blockField")
ENTRY(2, argument32<>, "argument32")
ENTRY(3, argument64<>, "argument64")
ENTRY(4, upShuffle<>, "upShuffle")
ENTRY(5, downShuffle<>, "downShuffle")
ENTRY(6, bflyShuffle<>, "bflyShuffle")
ENTRY(7, idxShuffle<>, "idxShuffle")
GLOBL TABLE(SB), RODATA, $(8*handlerEntry__size)
