#include "go_asm.h"
#include "textflag.h"

TEXT ·enter(SB), 0, $2048-24
	MOVQ code+0(FP), AX
	MOVQ x+8(FP), DI
	MOVQ stack+16(FP), CX
	LEAQ 8(BP), DX
	MOVQ DX, Context_park(DI)
	MOVQ (BP), R13            // the caller's frame pointer, which helpers overwrite
	MOVQ SP, R12
	MOVQ CX, SP
	CALL AX
	MOVQ R12, SP
	MOVQ R13, (BP)
	VZEROUPPER
	RET
