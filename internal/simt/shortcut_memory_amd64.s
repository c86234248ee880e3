#include "go_asm.h"
#include "textflag.h"
#include "shortcut_amd64.h"

// A memory instruction runs in two parts. Its handler checks the addresses against
// the instruction's site and records them. It then jumps to the shortcut's mover,
// with each lane's offset in Z16 and Z17 (zero where the lane is not active), the
// host address that they count from in BX, and in R13 the offset below which it is
// safe to read. Either part may decline: what the first records stays true.

#define SITE R12

// FINDSITE also notes the pc, in case the host has unmapped the memory.
#define FINDSITE \
	MOVL shortcut_pc(IN), AX; \
	MOVL AX, warp_pc(WARP); \
	MOVQ warp_worker(WARP), R14; \
	MOVL shortcut_site(IN), SITE; \
	ADDQ worker_sites(R14), SITE; \
	MOVQ site_room(SITE), R13; \
	LEAQ -1(R13), AX; \
	SHRQ $31, AX; \
	DECLINE_UNLESS(JZ); \
	MOVQ shortcut_value(IN), DX; \
	SUBQ site_start(SITE), DX; \
	OPERAND(4, AX)

HANDLER(wideAddress<>)
	FINDSITE
	VPBROADCASTQ DX, Z20
	VPADDQ.Z     HALF(AX, 0), Z20, K1, Z16
	VPADDQ.Z     HALF(AX, 1), Z20, K3, Z18
	VPADDQ.Z     HALF(AX, 2), Z20, K2, Z17
	VPADDQ.Z     HALF(AX, 3), Z20, K4, Z19
	VPORQ        Z16, Z17, Z20
	VPTERNLOGQ   $0xfe, Z18, Z19, Z20
	VPSRLQ       $32, Z20, Z20
	VPTESTMQ     Z20, Z20, K5
	KORTESTB     K5, K5
	DECLINE_UNLESS(JZ)
	VMOVDQU32    ·laneNumbers(SB), Z20
	VPADDD       Z20, Z20, Z20
	VPERMT2D     Z18, Z20, Z16
	VPERMT2D     Z19, Z20, Z17
	JMP          check<>(SB)

// narrowAddress serves only the shared space, whose sites start below 2^32.
HANDLER(narrowAddress<>)
	FINDSITE
	VPBROADCASTD DX, Z20
	VPADDD.Z     HALF(AX, 0), Z20, K1, Z16
	VPADDD.Z     HALF(AX, 1), Z20, K2, Z17
	JMP          check<>(SB)

HANDLER(check<>)
	MOVL         shortcut_size(IN), CX
	DECL         CX
	MOVQ         site_start(SITE), BX
	TESTL        CX, BX
	DECLINE_UNLESS(JZ)
	VPMAXUD      Z16, Z17, Z20
	VPORD        Z16, Z17, Z21
	VPBROADCASTD CX, Z22
	VPCMPUD.BCST $5, site_room(SITE), Z20, K5
	VPTESTMD     Z22, Z21, K6
	KORTESTW     K5, K6
	DECLINE_UNLESS(JZ)
	ADDQ         CX, R13
	CMPB         site_space(SITE), $const_spaceShared
	JNE          global
	MOVQ         warp_block(WARP), AX
	CMPQ         block_races(AX), $0
	DECLINE_UNLESS(JEQ)
	SUBQ         site_origin(SITE), BX
	ADDQ         block_shared(AX), BX
	ADDQ         $const_sharedSlack, R13
	JMP          shortcut_mover(IN)

global:
	CMPB  site_use(SITE), $const_useAtomic
	JEQ   2(PC)
	JMP   record<>(SB)
	MOVQ  site_counts(SITE), BX
	TESTQ BX, BX
	DECLINE_UNLESS(JNZ)
	JMP   shortcut_mover(IN)

// record adds a global access to its site's run, as (*warp).touch does, a stretch
// of neighboring lanes at a time. A run that breaks goes on the worker's backlog.
// While it loops, BX and R13 hold the first and the last lanes of the stretches.
HANDLER(record<>)
	MOVQ      site_fragments(SITE), AX
	SUBQ      $const_maxFragments, AX
	ORQ       site_written(SITE), AX
	JNZ       2(PC)
	JMP       shortcut_mover(IN)
	CMPQ      worker_backlogged(R14), $(const_backlogRuns-const_warpSize)
	DECLINE_UNLESS(JLE)
	VALIGND   $15, Z16, Z16, Z20
	VALIGND   $15, Z16, Z17, Z21
	VPSUBD    Z20, Z16, Z20
	VPSUBD    Z21, Z17, Z21
	VPCMPUD.BCST $2, shortcut_size(IN), Z20, K1, K5
	VPCMPUD.BCST $2, shortcut_size(IN), Z21, K2, K6
	KUNPCKWD  K5, K6, K5
	KMOVD     K5, AX
	LEAL      (ACTIVE)(ACTIVE*1), DX
	ANDL      DX, AX
	ANDNL     ACTIVE, AX, BX
	SHRL      $1, AX
	ANDNL     ACTIVE, AX, R13

stretch:
	TZCNTL BX, AX
	TZCNTL R13, DX
	OPERAND(4, CX)
	ADDQ   REGS, CX
	MOVQ   (CX)(AX*8), AX
	MOVQ   (CX)(DX*8), DX
	MOVL   shortcut_size(IN), CX
	ADDQ   shortcut_value(IN), AX
	ADDQ   shortcut_value(IN), DX
	ADDQ   CX, DX
	CMPQ   site_written(SITE), $0
	JNE    tracked

extend:
	MOVQ    (site_run+Range_End)(SITE), CX
	CMPQ    AX, CX
	JHI     broken
	CMPQ    DX, (site_run+Range_Start)(SITE)
	JCS     broken
	CMPQ    CX, DX
	CMOVQHI CX, DX
	CMPQ    AX, (site_run+Range_Start)(SITE)
	CMOVQHI (site_run+Range_Start)(SITE), AX

recorded:
	MOVQ  AX, (site_run+Range_Start)(SITE)
	MOVQ  DX, (site_run+Range_End)(SITE)
	BLSRL R13, R13
	BLSRL BX, BX
	JNZ   stretch
	MOVQ  site_start(SITE), BX
	MOVQ  site_room(SITE), R13
	JMP   shortcut_mover(IN)

broken:
	IMUL3Q  $backloggedRun__size, worker_backlogged(R14), CX
	INCQ    worker_backlogged(R14)
	LEAQ    worker_backlog(R14)(CX*1), CX
	MOVQ    SITE, backloggedRun_site(CX)
	VMOVQ   (site_run+Range_Start)(SITE), X20
	VMOVQ   X20, Range_Start(CX)
	VMOVQ   (site_run+Range_End)(SITE), X20
	VMOVQ   X20, Range_End(CX)
	JMP     recorded

	// Mark or test the stretch's words in the region's writtenMap, 64 at a time.
tracked:
	VMOVQ AX, X20
	VMOVQ DX, X21
	VMOVQ BX, X22
	MOVL  $1, CX
	VPBROADCASTB CX, Z23
	SUBQ  site_start(SITE), AX
	SUBQ  site_start(SITE), DX
	SHRL  $2, AX
	ADDL  $3, DX
	SHRL  $2, DX
	SUBL  AX, DX
	ADDQ  site_written(SITE), AX

words:
	MOVL    $64, BX
	CMPL    DX, BX
	CMOVLCS DX, BX
	MOVQ    $-1, CX
	BZHIQ   BX, CX, CX
	KMOVQ   CX, K5
	CMPB    site_use(SITE), $const_useWrite
	JEQ     mark
	VPTESTNMB (AX), Z23, K5, K6
	KORTESTQ K6, K6
	DECLINE_UNLESS(JZ)
	JMP     marked

mark:
	VMOVDQU8 Z23, K5, (AX)

marked:
	ADDQ  BX, AX
	SUBL  BX, DX
	JNZ   words
	VMOVQ X20, AX
	VMOVQ X21, DX
	VMOVQ X22, BX
	JMP   extend

// RELATIVE puts a half's first offset in DX, and the others' distances from it in Z20.
#define RELATIVE(z, x) VMOVD x, DX; VPBROADCASTD x, Z20; VPSUBD Z20, z, Z20

// CONSECUTIVE sets the zero flag if a half's active lanes are 1<<shift bytes apart.
#define CONSECUTIVE(z, x, k, shift) \
	RELATIVE(z, x); \
	VPSLLD   $shift, ·laneNumbers(SB), Z21; \
	VPCMPD   $4, Z21, Z20, k, K5; \
	KORTESTW K5, K5

// LOADHALF picks from 32 words where it can, since gathers are slow.
#define LOADHALF(z, x, k, far, done) \
	RELATIVE(z, x); \
	VPSRLD    $2, Z20, Z20; \
	VPTESTMD  Z22, Z20, k, K5; \
	KORTESTW  K5, K5; \
	JNZ       far; \
	LEAQ      128(DX), AX; \
	CMPQ      AX, R13; \
	JHI       far; \
	VMOVDQU32 (BX)(DX*1), z; \
	VPERMT2D  64(BX)(DX*1), Z20, z; \
	JMP       done; \
far: \
	GATHER(VPGATHERDD, z, k, Z20); \
	VMOVDQA32 Z20, z; \
done:

#define GATHER(op, index, k, z)  KMOVW k, K5; VPXORD z, z, z; op (BX)(index*1), K5, z
#define SCATTER(op, index, k, z) KMOVW k, K5; op z, K5, (BX)(index*1)

#define STOREHALF(n, z, x, k, far, done) \
	VMOVDQA32 HALF(AX, n), Z22; \
	CONSECUTIVE(z, x, k, 2); \
	JNZ       far; \
	VMOVDQU32 Z22, k, (BX)(DX*1); \
	JMP       done; \
far: \
	SCATTER(VPSCATTERDD, z, k, Z22); \
done:

HANDLER(load32<>)
	SPLAT(-32, Z22)
	LOADHALF(Z16, X16, K1, far0, done0)
	LOADHALF(Z17, X17, K2, far1, done1)
	RESULT32

HANDLER(store32<>)
	OPERAND(0, AX)
	STOREHALF(0, Z16, X16, K1, far0, done0)
	STOREHALF(1, Z17, X17, K2, far1, done1)
	NEXT

// Elements of other sizes move whole when both halves are consecutive. CX and DX
// then hold where the halves start.
#define BOTH(shift, otherwise) \
	CONSECUTIVE(Z16, X16, K1, shift); \
	JNZ  otherwise; \
	MOVL DX, CX; \
	CONSECUTIVE(Z17, X17, K2, shift); \
	JNZ  otherwise
#define QUARTERS VEXTRACTI64X4 $1, Z16, Y25; VEXTRACTI64X4 $1, Z17, Y27; VMOVDQA64 Y16, Y24; VMOVDQA64 Y17, Y26

HANDLER(load64<>)
	BOTH(3, far)
	VMOVDQU64.Z (BX)(CX*1), K1, Z16
	VMOVDQU64.Z 64(BX)(CX*1), K3, Z17
	VMOVDQU64.Z (BX)(DX*1), K2, Z18
	VMOVDQU64.Z 64(BX)(DX*1), K4, Z19
	RESULT64

far:
	QUARTERS
	GATHER(VPGATHERDQ, Y24, K1, Z16)
	GATHER(VPGATHERDQ, Y25, K3, Z17)
	GATHER(VPGATHERDQ, Y26, K2, Z18)
	GATHER(VPGATHERDQ, Y27, K4, Z19)
	RESULT64

HANDLER(store64<>)
	OPERAND(0, AX)
	VMOVDQA64 HALF(AX, 0), Z28
	VMOVDQA64 HALF(AX, 1), Z29
	VMOVDQA64 HALF(AX, 2), Z30
	VMOVDQA64 HALF(AX, 3), Z31
	BOTH(3, far)
	VMOVDQU64 Z28, K1, (BX)(CX*1)
	VMOVDQU64 Z29, K3, 64(BX)(CX*1)
	VMOVDQU64 Z30, K2, (BX)(DX*1)
	VMOVDQU64 Z31, K4, 64(BX)(DX*1)
	NEXT

far:
	QUARTERS
	SCATTER(VPSCATTERDQ, Y24, K1, Z28)
	SCATTER(VPSCATTERDQ, Y25, K3, Z29)
	SCATTER(VPSCATTERDQ, Y26, K2, Z30)
	SCATTER(VPSCATTERDQ, Y27, K4, Z31)
	NEXT

// EACHLANE starts a loop over the active lanes, with a lane's offset in DX and the
// address of its element of operand 0 in AX. NEXTLANE ends it.
#define EACHLANE \
	MOVQ      worker_offsets(R14), R12; \
	VMOVDQA32 Z16, (R12); \
	VMOVDQA32 Z17, 64(R12); \
	OPERAND(0, R13); \
	ADDQ      REGS, R13; \
	MOVL      ACTIVE, CX; \
lane: \
	TZCNTL CX, AX; \
	MOVL   (R12)(AX*4), DX; \
	LEAQ   (R13)(AX*4), AX
#define NEXTLANE BLSRL CX, CX; JNZ lane; NEXT

#define LOADSMALL(name, shift, whole, single) \
	HANDLER(name); \
	BOTH(shift, far); \
	whole (BX)(CX*1), K1, Z16; \
	whole (BX)(DX*1), K2, Z17; \
	RESULT32; \
far: \
	EACHLANE; \
	single (BX)(DX*1), DX; \
	MOVL   DX, (AX); \
	NEXTLANE
#define STORESMALL(name, shift, whole, single) \
	HANDLER(name); \
	BOTH(shift, far); \
	GET32(0); \
	whole Z16, K1, (BX)(CX*1); \
	whole Z17, K2, (BX)(DX*1); \
	NEXT; \
far: \
	EACHLANE; \
	MOVL   (AX), AX; \
	single AX, (BX)(DX*1); \
	NEXTLANE

LOADSMALL(load8<>, 0, VPMOVZXBD, MOVBLZX)
LOADSMALL(loadSigned8<>, 0, VPMOVSXBD, MOVBLSX)
LOADSMALL(load16<>, 1, VPMOVZXWD, MOVWLZX)
LOADSMALL(loadSigned16<>, 1, VPMOVSXWD, MOVWLSX)
STORESMALL(store8<>, 0, VPMOVDB, MOVB)
STORESMALL(store16<>, 1, VPMOVDW, MOVW)

// Vectors have two or four 32-bit elements. CX counts their bytes.
HANDLER(loadVector<>)
	VMOVDQA32 Z16, Z24
	VMOVDQA32 Z17, Z25
	XORL CX, CX

element:
	GATHER(VPGATHERDD, Z24, K1, Z16)
	GATHER(VPGATHERDD, Z25, K2, Z17)
	MOVL shortcut_regs(IN)(CX*1), AX
	PUT32
	ADDQ $4, BX
	ADDL $4, CX
	CMPL CX, shortcut_size(IN)
	JCS  element
	NEXT

HANDLER(storeVector<>)
	XORL CX, CX

element:
	MOVL shortcut_regs(IN)(CX*1), AX
	VMOVDQA32 HALF(AX, 0), Z24
	VMOVDQA32 HALF(AX, 1), Z25
	SCATTER(VPSCATTERDD, Z16, K1, Z24)
	SCATTER(VPSCATTERDD, Z17, K2, Z25)
	ADDQ $4, BX
	ADDL $4, CX
	CMPL CX, shortcut_size(IN)
	JCS  element
	NEXT

// count adds to memory that no other worker sees.
HANDLER(count<>)
	EACHLANE
	MOVL (AX), AX
	ADDL AX, (BX)(DX*1)
	NEXTLANE

// The handlers by name.
ENTRY(·memoryHandlers, 0, wideAddress<>, "wideAddress")
ENTRY(·memoryHandlers, 1, narrowAddress<>, "narrowAddress")
ENTRY(·memoryHandlers, 2, load32<>, "load32")
ENTRY(·memoryHandlers, 3, store32<>, "store32")
ENTRY(·memoryHandlers, 4, load64<>, "load64")
ENTRY(·memoryHandlers, 5, store64<>, "store64")
ENTRY(·memoryHandlers, 6, load8<>, "load8")
ENTRY(·memoryHandlers, 7, loadSigned8<>, "loadSigned8")
ENTRY(·memoryHandlers, 8, load16<>, "load16")
ENTRY(·memoryHandlers, 9, loadSigned16<>, "loadSigned16")
ENTRY(·memoryHandlers, 10, store8<>, "store8")
ENTRY(·memoryHandlers, 11, store16<>, "store16")
ENTRY(·memoryHandlers, 12, loadVector<>, "loadVector")
ENTRY(·memoryHandlers, 13, storeVector<>, "storeVector")
ENTRY(·memoryHandlers, 14, count<>, "count")
GLOBL ·memoryHandlers(SB), RODATA, $(15*handlerEntry__size)
