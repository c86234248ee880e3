#include "go_asm.h"
#include "textflag.h"
#include "shortcut_amd64.h"

// The handlers that both instruction sets share.

// leaveShortcuts returns from the entry point, before the running instruction.
HANDLER(·leaveShortcuts)
	MOVL Shortcut_pc(IN), AX
	MOVL AX, Warp_PC(WARP)
	VZEROUPPER
	RET

HANDLER(leave<>)
	JMP ·leaveShortcuts(SB)

// branch handles one that all active lanes take, or none. Its value is the
// distance in bytes, and its operands are the guard and the lanes in which that is negated.
HANDLER(branch<>)
	OPERAND(0, AX)
	MOVL (REGS)(AX*1), DX
	XORL (Shortcut_regs+4)(IN), DX
	ANDL ACTIVE, DX
	JNZ  taken
	NEXT

taken:
	CMPL DX, ACTIVE
	DECLINE_UNLESS(JEQ)
	MOVQ  Shortcut_value(IN), AX
	TESTQ AX, AX
	JGT   forward
	CMPL  Warp_Fuel(WARP), $1
	DECLINE_UNLESS(JGT)
	DECL  Warp_Fuel(WARP)

forward:
	ADDQ AX, IN
	DISPATCH

#define GETPRED           OPERAND(1, AX); MOVL (REGS)(AX*1), DX
#define LOGICAL(name, op) HANDLER(name); GETPRED; OPERAND(2, AX); op (REGS)(AX*1), DX; RESULTPRED

LOGICAL(andPred<>, ANDL)
LOGICAL(orPred<>, ORL)
LOGICAL(xorPred<>, XORL)

HANDLER(movPred<>)
	GETPRED
	XORL Shortcut_value(IN), DX
	RESULTPRED

// mulNormal multiplies under .ftz where there is nothing to flush. It declines unless the
// whole warp is active, and every argument is zero or normal, and every product either of
// a zero or above the smallest normal number. It uses only AVX2, and only registers that
// are scratch in both instruction sets.
#define TINY(y) VPADDD y, y, Y4; VPSUBD Y7, Y4, Y4; VPMINUD Y4, Y12, Y12
#define TIMES(n, y) \
	VMOVDQA  (32*n)(REGS)(AX*1), Y5; \
	VMOVDQA  (32*n)(REGS)(BX*1), Y6; \
	VMULPS   Y5, Y6, y; \
	TINY(Y5); \
	TINY(Y6); \
	VCMPPS   $0, Y14, Y5, Y5; \
	VCMPPS   $0, Y14, Y6, Y6; \
	VPOR     Y5, Y6, Y5; \
	VPADDD   y, y, Y4; \
	VPOR     Y5, Y4, Y4; \
	VPMINUD  Y4, Y12, Y12; \
	VCMPPS   $3, y, y, Y4; \
	VPOR     Y4, Y13, Y13

HANDLER(mulNormal<>)
	TESTL IDLE, IDLE
	DECLINE_UNLESS(JZ)
	OPERAND(1, AX)
	OPERAND(2, BX)
	VPCMPEQD Y12, Y12, Y12
	VPSRLD   $31, Y12, Y7
	VPXOR    Y13, Y13, Y13
	VPXOR    Y14, Y14, Y14
	TIMES(0, Y0)
	TIMES(1, Y1)
	TIMES(2, Y2)
	TIMES(3, Y3)
	VPSLLD   $24, Y7, Y7  // twice the smallest normal number
	VPMAXUD  Y7, Y12, Y12
	VPCMPEQD Y7, Y12, Y12
	VPOR     Y12, Y13, Y13
	VPTEST   Y13, Y13
	DECLINE_UNLESS(JZ)
	OPERAND(0, AX)
	VMOVDQA  Y0, (REGS)(AX*1)
	VMOVDQA  Y1, 32(REGS)(AX*1)
	VMOVDQA  Y2, 64(REGS)(AX*1)
	VMOVDQA  Y3, 96(REGS)(AX*1)
	NEXT

// recordAccess adds a global access to its site's run, as package access's touch does, and goes
// on to the mover. AX has the active lanes whose addresses equal or abut those of the
// lanes before them. It takes one stretch of such lanes at a time, with their first
// lanes in BX and their last in R13. A run that breaks goes on the worker's backlog.
HANDLER(·recordAccess)
	CMPQ  Worker_Backlogged(WORKER), $(const_BacklogRuns-const_warpSize)
	DECLINE_UNLESS(JLE)
	LEAL  (ACTIVE)(ACTIVE*1), DX
	ANDL  DX, AX
	ANDNL ACTIVE, AX, BX
	SHRL  $1, AX
	ANDNL ACTIVE, AX, R13

stretch:
	TZCNTL BX, AX
	TZCNTL R13, DX
	OPERAND(4, CX)
	ADDQ   REGS, CX
	MOVQ   (CX)(AX*8), AX
	MOVQ   (CX)(DX*8), DX
	MOVL   Shortcut_size(IN), CX
	ADDQ   Shortcut_value(IN), AX
	ADDQ   Shortcut_value(IN), DX
	ADDQ   CX, DX
	CMPQ   Site_Written(SITE), $0
	JNE    tracked

extend:
	MOVQ    (Site_Run+Run_Start)(SITE), R15
	MOVQ    (Site_Run+Run_End)(SITE), CX
	CMPQ    AX, CX
	JHI     broken
	CMPQ    DX, R15
	JCS     broken
	CMPQ    CX, DX
	CMOVQHI CX, DX
	CMPQ    AX, R15
	CMOVQHI R15, AX

recorded:
	MOVQ  AX, (Site_Run+Run_Start)(SITE)
	MOVQ  DX, (Site_Run+Run_End)(SITE)
	BLSRL R13, R13
	BLSRL BX, BX
	JNZ   stretch
	MOVQ  Site_Start(SITE), BX
	SUBQ  Site_Origin(SITE), BX
	MOVQ  Site_Room(SITE), R13
	JMP   Shortcut_mover(IN)

broken:
	IMUL3Q $BackloggedRun__size, Worker_Backlogged(WORKER), CX
	INCQ   Worker_Backlogged(WORKER)
	LEAQ   Worker_Backlog(WORKER)(CX*1), CX
	MOVQ   R15, Run_Start(CX)
	MOVQ   (Site_Run+Run_End)(SITE), R15
	MOVQ   R15, Run_End(CX)
	MOVQ   SITE, BackloggedRun_Site(CX)
	JMP    recorded

	// Mark or test the stretch's part of the region's writtenMap, which has R15 bytes
	// left from CX on: four at a time, and then singly.
tracked:
	MOVQ AX, CX
	SUBQ Site_Start(SITE), CX
	LEAQ 3(DX), R15
	SUBQ Site_Start(SITE), R15
	SHRQ $2, CX
	SHRQ $2, R15
	SUBQ CX, R15
	ADDQ Site_Written(SITE), CX
	CMPB Site_Use(SITE), $const_UseWrite
	JEQ  mark

#define WORDS(label, n, action, after) \
label: \
	CMPQ R15, $n; \
	JCS  after; \
	action; \
	ADDQ $n, CX; \
	SUBQ $n, R15; \
	JMP  label
#define TEST4 CMPL (CX), $0x01010101; DECLINE_UNLESS(JEQ)
#define TEST1 CMPB (CX), $1; DECLINE_UNLESS(JEQ)
#define MARK4 MOVL $0x01010101, (CX)
#define MARK1 MOVB $1, (CX)

	WORDS(test, 4, TEST4, testRest)
	WORDS(testRest, 1, TEST1, extend)
	WORDS(mark, 4, MARK4, markRest)
	WORDS(markRest, 1, MARK1, extend)

// These movers take a lane at a time, and find the offsets in the worker's scratch.
// In their loops CX has the lanes to go, and AX is the lane. DX is its address.
#define EACHLANE \
	MOVQ Worker_Scratch(WORKER), R12; \
	OPERAND(0, R13); \
	ADDQ REGS, R13; \
	MOVL ACTIVE, CX; \
lane: \
	TZCNTL CX, AX; \
	MOVL   (R12)(AX*4), DX; \
	ADDQ   BX, DX
#define NEXTLANE BLSRL CX, CX; JNZ lane; NEXT

#define LOAD(name, load, store, size)  HANDLER(name); EACHLANE; load (DX), DX; store DX, (R13)(AX*size); NEXTLANE
#define STORE(name, load, store, size) HANDLER(name); EACHLANE; load (R13)(AX*size), AX; store AX, (DX); NEXTLANE

LOAD(load8<>, MOVBLZX, MOVL, 4)
LOAD(loadSigned8<>, MOVBLSX, MOVL, 4)
LOAD(load16<>, MOVWLZX, MOVL, 4)
LOAD(loadSigned16<>, MOVWLSX, MOVL, 4)
LOAD(load64<>, MOVQ, MOVQ, 8)
STORE(store8<>, MOVL, MOVB, 4)
STORE(store16<>, MOVL, MOVW, 4)
STORE(store32<>, MOVL, MOVL, 4)
STORE(store64<>, MOVQ, MOVQ, 8)

// count adds to memory that no other worker sees.
STORE(count<>, MOVL, ADDL, 4)

// Vectors have two or four 32-bit elements. R14 counts their bytes.
#define VECTOR(name, from, to) \
	HANDLER(name); \
	EACHLANE; \
	LEAQ (REGS)(AX*4), AX; \
	XORL R14, R14; \
element: \
	MOVL Shortcut_regs(IN)(R14*1), R13; \
	MOVL from, R15; \
	MOVL R15, to; \
	ADDL $4, R14; \
	CMPL R14, Shortcut_size(IN); \
	JCS  element; \
	NEXTLANE

VECTOR(loadVector<>, (DX)(R14*1), (AX)(R13*1))
VECTOR(storeVector<>, (AX)(R13*1), (DX)(R14*1))

// The handlers by name.
#define TABLE ·scalarHandlers
ENTRY(0, leave<>, "leave")
ENTRY(1, branch<>, "branch")
ENTRY(2, andPred<>, "andPred")
ENTRY(3, orPred<>, "orPred")
ENTRY(4, xorPred<>, "xorPred")
ENTRY(5, movPred<>, "movPred")
ENTRY(6, load8<>, "load8")
ENTRY(7, loadSigned8<>, "loadSigned8")
ENTRY(8, load16<>, "load16")
ENTRY(9, loadSigned16<>, "loadSigned16")
ENTRY(10, load64<>, "load64")
ENTRY(11, store8<>, "store8")
ENTRY(12, store16<>, "store16")
ENTRY(13, store32<>, "store32")
ENTRY(14, store64<>, "store64")
ENTRY(15, count<>, "count")
ENTRY(16, loadVector<>, "loadVector")
ENTRY(17, storeVector<>, "storeVector")
ENTRY(18, mulNormal<>, "mulNormal")
GLOBL TABLE(SB), RODATA, $(19*handlerEntry__size)
