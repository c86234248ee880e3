#include "textflag.h"

// TERM broadcasts a[AX] into Y8, and points R11 at its row of b.
#define TERM \
	VBROADCASTSD (SI)(AX*8), Y8 \
	MOVL         (R8)(AX*4), R11 \
	IMULQ        R10, R11 \
	ADDQ         BX, R11

// func accumulateRow(d, a []float64, b *float64, rows *int32)
//
// Columns go 32 at a time, which keeps both FMA units busy, and then 8 at a time.
TEXT ·accumulateRow(SB), NOSPLIT, $0-64
	MOVQ d_base+0(FP), DI
	MOVQ d_len+8(FP), CX  // columns left
	MOVQ a_base+24(FP), SI
	MOVQ a_len+32(FP), R9
	MOVQ b+48(FP), BX
	MOVQ rows+56(FP), R8
	LEAQ (CX*8), R10      // bytes in a row of b

wide:
	CMPQ    CX, $32
	JLT     narrow
	VMOVUPD 0(DI), Y0
	VMOVUPD 32(DI), Y1
	VMOVUPD 64(DI), Y2
	VMOVUPD 96(DI), Y3
	VMOVUPD 128(DI), Y4
	VMOVUPD 160(DI), Y5
	VMOVUPD 192(DI), Y6
	VMOVUPD 224(DI), Y7
	XORL    AX, AX

wideTerm:
	TERM
	VFMADD231PD 0(R11), Y8, Y0
	VFMADD231PD 32(R11), Y8, Y1
	VFMADD231PD 64(R11), Y8, Y2
	VFMADD231PD 96(R11), Y8, Y3
	VFMADD231PD 128(R11), Y8, Y4
	VFMADD231PD 160(R11), Y8, Y5
	VFMADD231PD 192(R11), Y8, Y6
	VFMADD231PD 224(R11), Y8, Y7
	INCQ        AX
	CMPQ        AX, R9
	JLT         wideTerm
	VMOVUPD     Y0, 0(DI)
	VMOVUPD     Y1, 32(DI)
	VMOVUPD     Y2, 64(DI)
	VMOVUPD     Y3, 96(DI)
	VMOVUPD     Y4, 128(DI)
	VMOVUPD     Y5, 160(DI)
	VMOVUPD     Y6, 192(DI)
	VMOVUPD     Y7, 224(DI)
	ADDQ        $256, DI
	ADDQ        $256, BX
	SUBQ        $32, CX
	JMP         wide

narrow:
	TESTQ   CX, CX
	JLE     done
	VMOVUPD 0(DI), Y0
	VMOVUPD 32(DI), Y1
	XORL    AX, AX

narrowTerm:
	TERM
	VFMADD231PD 0(R11), Y8, Y0
	VFMADD231PD 32(R11), Y8, Y1
	INCQ        AX
	CMPQ        AX, R9
	JLT         narrowTerm
	VMOVUPD     Y0, 0(DI)
	VMOVUPD     Y1, 32(DI)
	ADDQ        $64, DI
	ADDQ        $64, BX
	SUBQ        $8, CX
	JMP         narrow

done:
	VZEROUPPER
	RET
