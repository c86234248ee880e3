#include "go_asm.h"
#include "textflag.h"

// LOADTILE reads the rows of a tile into X0 to X7.
#define LOADTILE(p) \
	VMOVDQU 0(p), X0; VMOVDQU 16(p), X1; VMOVDQU 32(p), X2; VMOVDQU 48(p), X3; \
	VMOVDQU 64(p), X4; VMOVDQU 80(p), X5; VMOVDQU 96(p), X6; VMOVDQU 112(p), X7

// TRANSPOSE transposes X0 to X7, by interleaving words, then pairs, then fours.
#define TRANSPOSE \
	VPUNPCKLWD  X1, X0, X8; VPUNPCKHWD X1, X0, X9; VPUNPCKLWD X3, X2, X10; VPUNPCKHWD X3, X2, X11; \
	VPUNPCKLWD  X5, X4, X0; VPUNPCKHWD X5, X4, X1; VPUNPCKLWD X7, X6, X2; VPUNPCKHWD X7, X6, X3; \
	VPUNPCKLDQ  X10, X8, X4; VPUNPCKHDQ X10, X8, X8; VPUNPCKLDQ X11, X9, X5; VPUNPCKHDQ X11, X9, X9; \
	VPUNPCKLDQ  X2, X0, X6; VPUNPCKHDQ X2, X0, X10; VPUNPCKLDQ X3, X1, X7; VPUNPCKHDQ X3, X1, X11; \
	VPUNPCKLQDQ X6, X4, X0; VPUNPCKHQDQ X6, X4, X1; VPUNPCKLQDQ X10, X8, X2; VPUNPCKHQDQ X10, X8, X3; \
	VPUNPCKLQDQ X7, X5, X4; VPUNPCKHQDQ X7, X5, X5; VPUNPCKLQDQ X11, X9, X6; VPUNPCKHQDQ X11, X9, X7

// func transposeWide(tile *[TileBytes]byte)
TEXT ·transposeWide(SB), NOSPLIT, $0-8
	MOVQ    tile+0(FP), AX
	LOADTILE(AX)
	TRANSPOSE
	VMOVDQU X0, 0(AX)
	VMOVDQU X1, 16(AX)
	VMOVDQU X2, 32(AX)
	VMOVDQU X3, 48(AX)
	VMOVDQU X4, 64(AX)
	VMOVDQU X5, 80(AX)
	VMOVDQU X6, 96(AX)
	VMOVDQU X7, 112(AX)
	RET

// These turn a row into eight floats in Y8.
#define HALF(x)   VPSHUFB X12, x, X8; VCVTPH2PS X8, Y8
#define BFLOAT(x) VPSHUFB X12, x, X8; VPMOVZXWD X8, Y8; VPSLLD $16, Y8, Y8

#define WIDENROW(n) \
	VEXTRACTF128 $1, Y8, X9; \
	VCVTPS2PD    X8, Y8; \
	VCVTPS2PD    X9, Y9; \
	VMOVUPD      Y8, (64*n)(DI); \
	VMOVUPD      Y9, (64*n+32)(DI)

#define WIDEN(decode) \
	decode(X0); WIDENROW(0); decode(X1); WIDENROW(1); decode(X2); WIDENROW(2); decode(X3); WIDENROW(3); \
	decode(X4); WIDENROW(4); decode(X5); WIDENROW(5); decode(X6); WIDENROW(6); decode(X7); WIDENROW(7)

// func widenTiles(values *float64, source *byte, offsets []uint32, format *tileFormat)
TEXT ·widenTiles(SB), NOSPLIT, $0-48
	MOVQ    values+0(FP), DI
	MOVQ    source+8(FP), SI
	MOVQ    offsets_base+16(FP), BX
	MOVQ    offsets_len+24(FP), CX
	MOVQ    format+40(FP), DX
	VMOVDQU tileFormat_order(DX), X12

tile:
	MOVL (BX), AX
	ADDQ SI, AX
	LOADTILE(AX)
	CMPB tileFormat_transpose(DX), $0
	JEQ  upright
	TRANSPOSE

upright:
	CMPB tileFormat_bfloat(DX), $0
	JNE  bfloat
	WIDEN(HALF)
	JMP  next

bfloat:
	WIDEN(BFLOAT)

next:
	ADDQ $4, BX
	ADDQ $512, DI
	DECQ CX
	JNZ  tile
	VZEROUPPER
	RET

// Half a tile of sums is in Y0 to Y7: the even and the odd columns of four rows.
#define LOADSUMS(p, a, b, c, d) VCVTPS2PD (p), a; VCVTPS2PD 16(p), b; VCVTPS2PD 32(p), c; VCVTPS2PD 48(p), d

#define ROWTERM(row, k, even, odd) \
	VBROADCASTSD (64*row+8*k)(AX), Y10; \
	VFMADD231PD  Y8, Y10, even; \
	VFMADD231PD  Y9, Y10, odd

#define TERM(k) \
	VMOVUPD (64*k)(DX), Y8; \
	VMOVUPD (64*k+32)(DX), Y9; \
	ROWTERM(0, k, Y0, Y4); ROWTERM(1, k, Y1, Y5); ROWTERM(2, k, Y2, Y6); ROWTERM(3, k, Y3, Y7)

// STORESUMS rounds two rows, and replaces their NaNs with the one in Y13.
#define STORESUMS(p, row, first, second) \
	VCVTPD2PSY  first, X8; \
	VCVTPD2PSY  second, X9; \
	VINSERTF128 $1, X9, Y8, Y8; \
	VCMPPS      $3, Y8, Y8, Y9; \
	VBLENDVPS   Y9, Y13, Y8, Y8; \
	VMOVUPS     Y8, (16*row)(p)

GLOBL zeros<>(SB), RODATA|NOPTR, $64

// func multiplyTiles(file *byte, outputs []outputTile, a, b *float64, depth int, accumulate bool)
TEXT ·multiplyTiles(SB), NOSPLIT, $0-57
	MOVQ         outputs_base+8(FP), BX
	MOVQ         outputs_len+16(FP), CX
	MOVB         accumulate+56(FP), R12
	LEAQ         zeros<>(SB), R13
	VPCMPEQD     Y13, Y13, Y13
	VPSRLD       $1, Y13, Y13

tile:
	MOVQ file+0(FP), DI // advances by four rows for the second half, as SI does
	MOVQ a+32(FP), SI
	MOVL $2, R11

half:
	MOVL outputTile_c(BX), R8
	MOVL (outputTile_c+4)(BX), R9
	ADDQ DI, R8
	ADDQ DI, R9
	TESTB R12, R12
	CMOVQEQ R13, R8
	CMOVQEQ R13, R9
	LOADSUMS(R8, Y0, Y1, Y2, Y3)
	LOADSUMS(R9, Y4, Y5, Y6, Y7)
	MOVL outputTile_a(BX), AX
	MOVL outputTile_b(BX), DX
	ADDQ SI, AX
	ADDQ b+40(FP), DX
	MOVQ depth+48(FP), R10

terms:
	TERM(0)
	TERM(1)
	TERM(2)
	TERM(3)
	TERM(4)
	TERM(5)
	TERM(6)
	TERM(7)
	ADDQ $512, AX
	ADDQ $512, DX
	DECQ R10
	JNZ  terms

	MOVL outputTile_d(BX), R8
	MOVL (outputTile_d+4)(BX), R9
	ADDQ DI, R8
	ADDQ DI, R9
	STORESUMS(R8, 0, Y0, Y1)
	STORESUMS(R8, 2, Y2, Y3)
	STORESUMS(R9, 0, Y4, Y5)
	STORESUMS(R9, 2, Y6, Y7)
	ADDQ $64, DI
	ADDQ $256, SI
	DECL R11
	JNZ  half

	ADDQ $outputTile__size, BX
	DECQ CX
	JNZ  tile
	VZEROUPPER
	RET
