#include "go_asm.h"
#include "textflag.h"
#include "avx512_amd64.h"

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
	MOVL         Shortcut_size(IN), CX
	DECL         CX
	VPMAXUD      Z16, Z17, Z20
	VPORD        Z16, Z17, Z21
	VPBROADCASTD CX, Z22
	VPCMPUD.BCST $5, Site_Room(SITE), Z20, K5
	VPTESTMD     Z22, Z21, K6
	KORTESTW     K5, K6
	DECLINE_UNLESS(JZ)
	ROUTE
	VALIGND      $15, Z16, Z16, Z20
	VALIGND      $15, Z16, Z17, Z21
	VPSUBD       Z20, Z16, Z20
	VPSUBD       Z21, Z17, Z21
	VPCMPUD.BCST $2, Shortcut_size(IN), Z20, K1, K5
	VPCMPUD.BCST $2, Shortcut_size(IN), Z21, K2, K6
	KUNPCKWD     K5, K6, K5
	KMOVD        K5, AX
	JMP          ·recordAccess(SB)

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

// BYLANE hands over to the scalar mover.
#define BYLANE MOVQ Worker_Scratch(WORKER), AX; VMOVDQA32 Z16, (AX); VMOVDQA32 Z17, 64(AX); JMP Shortcut_byLane(IN)

#define LOADSMALL(name, shift, op) \
	HANDLER(name); \
	BOTH(shift, far); \
	op (BX)(CX*1), K1, Z16; \
	op (BX)(DX*1), K2, Z17; \
	RESULT32; \
far: \
	BYLANE
#define STORESMALL(name, shift, op) \
	HANDLER(name); \
	BOTH(shift, far); \
	GET32(0); \
	op Z16, K1, (BX)(CX*1); \
	op Z17, K2, (BX)(DX*1); \
	NEXT; \
far: \
	BYLANE

LOADSMALL(load8<>, 0, VPMOVZXBD)
LOADSMALL(loadSigned8<>, 0, VPMOVSXBD)
LOADSMALL(load16<>, 1, VPMOVZXWD)
LOADSMALL(loadSigned16<>, 1, VPMOVSXWD)
STORESMALL(store8<>, 0, VPMOVDB)
STORESMALL(store16<>, 1, VPMOVDW)

// Vectors have two or four 32-bit elements. CX counts their bytes.
HANDLER(loadVector<>)
	VMOVDQA32 Z16, Z24
	VMOVDQA32 Z17, Z25
	XORL CX, CX

element:
	GATHER(VPGATHERDD, Z24, K1, Z16)
	GATHER(VPGATHERDD, Z25, K2, Z17)
	MOVL Shortcut_regs(IN)(CX*1), AX
	PUT32
	ADDQ $4, BX
	ADDL $4, CX
	CMPL CX, Shortcut_size(IN)
	JCS  element
	NEXT

HANDLER(storeVector<>)
	XORL CX, CX

element:
	MOVL Shortcut_regs(IN)(CX*1), AX
	VMOVDQA32 HALF(AX, 0), Z24
	VMOVDQA32 HALF(AX, 1), Z25
	SCATTER(VPSCATTERDD, Z16, K1, Z24)
	SCATTER(VPSCATTERDD, Z17, K2, Z25)
	ADDQ $4, BX
	ADDL $4, CX
	CMPL CX, Shortcut_size(IN)
	JCS  element
	NEXT

HANDLER(count<>)
	BYLANE

// The handlers by name.
#define TABLE ·avx512Memory
ENTRY(0, wideAddress<>, "wideAddress")
ENTRY(1, narrowAddress<>, "narrowAddress")
ENTRY(2, load32<>, "load32")
ENTRY(3, store32<>, "store32")
ENTRY(4, load64<>, "load64")
ENTRY(5, store64<>, "store64")
ENTRY(6, load8<>, "load8")
ENTRY(7, loadSigned8<>, "loadSigned8")
ENTRY(8, load16<>, "load16")
ENTRY(9, loadSigned16<>, "loadSigned16")
ENTRY(10, store8<>, "store8")
ENTRY(11, store16<>, "store16")
ENTRY(12, loadVector<>, "loadVector")
ENTRY(13, storeVector<>, "storeVector")
ENTRY(14, count<>, "count")
GLOBL TABLE(SB), RODATA, $(15*handlerEntry__size)
