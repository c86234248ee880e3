#include "go_asm.h"
#include "textflag.h"
#include "avx2_amd64.h"

// func runAVX2(w *Warp, in, stop *Shortcut)
TEXT ·runAVX2(SB), NOSPLIT|NOFRAME, $0-24
	MOVQ         w+0(FP), WARP
	MOVQ         in+8(FP), IN
	MOVQ         stop+16(FP), STOP
	BEGIN
	MOVQ         Warp_Worker(WARP), CX
	MOVQ         Worker_Scratch(CX), CX
	VPBROADCASTD Warp_Active(WARP), Y12

#define EXPAND(n, y) VPSRLVD ·laneNumbers+(32*n)(SB), Y12, y; VPSLLD $31, y, y; VPSRAD $31, y, y; VMOVDQA y, (MASKS+32*n)(CX)
	EXPAND(0, Y8)
	EXPAND(1, Y9)
	EXPAND(2, Y10)
	EXPAND(3, Y11)
	JMP Shortcut_handler(IN)

#define FROMWARP(op, n, y) op (32*n)(WARP)(AX*1), y

HANDLER(threadID<>)
	MOVQ Shortcut_value(IN), AX
	ROW32(FROMWARP, VMOVDQU)
	RESULT32

HANDLER(blockField<>)
	BLOCKFIELD
	VPBROADCASTD (AX), Y12
	ROW32(COPYY12, VMOVDQA)
	RESULT32

HANDLER(argument32<>)
	ARGUMENT
	VPBROADCASTD (AX), Y12
	ROW32(COPYY12, VMOVDQA)
	RESULT32

HANDLER(argument64<>)
	ARGUMENT
	VPBROADCASTQ (AX), Y12
	ROW64(COPYY12, VMOVDQA)
	RESULT64

// OFFSETS turns vectors a and b of the address register into the offsets in y, and adds
// their high words to Y14.
#define OFFSETS(a, b, y, mask) \
	VPADDQ PART(AX, a), Y12, Y4; \
	VPADDQ PART(AX, b), Y12, Y5; \
	WORDS(0x88, Y4, Y5, y); \
	WORDS(0xdd, Y4, Y5, Y13); \
	VPAND  mask, y, y; \
	VPAND  mask, Y13, Y13; \
	VPOR   Y13, Y14, Y14

HANDLER(wideAddress<>)
	FINDSITE
	VMOVQ DX, X12
	VPBROADCASTQ X12, Y12
	VPXOR Y14, Y14, Y14
	OFFSETS(0, 1, Y0, Y8)
	OFFSETS(2, 3, Y1, Y9)
	OFFSETS(4, 5, Y2, Y10)
	OFFSETS(6, 7, Y3, Y11)
	JMP check<>(SB)

HANDLER(narrowAddress<>)
	FINDSITE
	VMOVD DX, X12
	VPBROADCASTD X12, Y12
	VPXOR Y14, Y14, Y14
	ROW32(READ, VMOVDQA)
	ROW32(WITHY12, VPADDD)
	VPAND Y8, Y0, Y0
	VPAND Y9, Y1, Y1
	VPAND Y10, Y2, Y2
	VPAND Y11, Y3, Y3
	JMP check<>(SB)

#define SPILL(op, n, y) op y, (32*n)(AX)

// NEIGHBORS adds to AX the lanes of y that are at most Y12 past the lanes before them.
#define NEIGHBORS(n, before, y) \
	VPERM2I128 $0x21, y, before, Y4; \
	VPALIGNR   $12, Y4, y, Y4; \
	VPSUBD     Y4, y, Y4; \
	VPMINUD    Y12, Y4, Y5; \
	VPCMPEQD   Y4, Y5, Y4; \
	VMOVMSKPS  Y4, DX; \
	SHLL       $(8*n), DX; \
	ORL        DX, AX

// check declines if Y14 is not zero, or an offset is misaligned or past the room.
HANDLER(check<>)
	MOVL         Shortcut_size(IN), CX
	DECL         CX
	VMOVD        CX, X12
	VPBROADCASTD X12, Y12
	VPOR         Y0, Y1, Y4
	VPOR         Y2, Y3, Y5
	VPOR         Y4, Y5, Y4
	VPAND        Y12, Y4, Y4
	VPOR         Y4, Y14, Y14
	VPMAXUD      Y0, Y1, Y4
	VPMAXUD      Y2, Y3, Y5
	VPMAXUD      Y4, Y5, Y4
	VPBROADCASTD Site_Room(SITE), Y12
	VPMAXUD      Y4, Y12, Y5
	VPCMPEQD     Y4, Y5, Y4
	VPOR         Y4, Y14, Y14
	VPTEST       Y14, Y14
	DECLINE_UNLESS(JZ)
	MOVQ         Worker_Scratch(WORKER), AX
	ROW32(SPILL, VMOVDQA)
	ROUTE
	VPBROADCASTD Shortcut_size(IN), Y12
	XORL         AX, AX
	NEIGHBORS(0, Y0, Y0)
	NEIGHBORS(1, Y0, Y1)
	NEIGHBORS(2, Y1, Y2)
	NEIGHBORS(3, Y2, Y3)
	ANDL         ACTIVE, AX
	JMP          ·recordAccess(SB)

// RELATIVE puts a vector's first offset in DX, and the others' distances from it in
// Y4, in words.
#define RELATIVE(y, x) VMOVD x, DX; VPBROADCASTD x, Y4; VPSUBD Y4, y, Y4; VPSRLD $2, Y4, Y4

// LOADPART picks from 8 words where it can, since gathers are slow.
#define LOADPART(y, x, mask, far, done) \
	RELATIVE(y, x); \
	VPSRLD     $3, Y4, Y5; \
	VPTEST     mask, Y5; \
	JNZ        far; \
	LEAQ       32(DX), AX; \
	CMPQ       AX, R13; \
	JHI        far; \
	VPERMD     (BX)(DX*1), Y4, y; \
	JMP        done; \
far: \
	VMOVDQA    mask, Y5; \
	VMOVDQA    y, Y4; \
	VPGATHERDD Y5, (BX)(Y4*1), y; \
done:

// STOREPART gives up unless the lanes are consecutive. Storing again does no harm.
#define STOREPART(n, y, x) \
	RELATIVE(y, x); \
	VPXOR   ·laneNumbers(SB), Y4, Y4; \
	VPTEST  Y4, Y4; \
	JNZ     far; \
	VMOVDQA PART(AX, n), Y4; \
	VMOVDQU Y4, (BX)(DX*1)

HANDLER(load32<>)
	LOADPART(Y0, X0, Y8, far0, done0)
	LOADPART(Y1, X1, Y9, far1, done1)
	LOADPART(Y2, X2, Y10, far2, done2)
	LOADPART(Y3, X3, Y11, far3, done3)
	RESULT32

HANDLER(store32<>)
	CMPL ACTIVE, $-1
	JNE  far
	OPERAND(0, AX)
	STOREPART(0, Y0, X0)
	STOREPART(1, Y1, X1)
	STOREPART(2, Y2, X2)
	STOREPART(3, Y3, X3)
	NEXT

far:
	JMP Shortcut_byLane(IN)

// The handlers by name.
#define TABLE ·avx2Memory
ENTRY(0, threadID<>, "threadID")
ENTRY(1, blockField<>, "blockField")
ENTRY(2, argument32<>, "argument32")
ENTRY(3, argument64<>, "argument64")
ENTRY(4, wideAddress<>, "wideAddress")
ENTRY(5, narrowAddress<>, "narrowAddress")
ENTRY(6, load32<>, "load32")
ENTRY(7, store32<>, "store32")
GLOBL TABLE(SB), RODATA, $(8*handlerEntry__size)
