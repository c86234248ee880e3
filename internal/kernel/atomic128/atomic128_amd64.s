#include "textflag.h"

TEXT ·Load(SB), NOSPLIT, $0-24
	MOVQ    p+0(FP), AX
	MOVO    (AX), X0
	MOVQ    X0, ret_0+8(FP)
	MOVHLPS X0, X0
	MOVQ    X0, ret_1+16(FP)
	RET

TEXT ·Store(SB), NOSPLIT, $0-24
	MOVQ       p+0(FP), AX
	MOVQ       value_0+8(FP), X0
	MOVQ       value_1+16(FP), X1
	PUNPCKLQDQ X1, X0
	MOVO       X0, (AX)
	RET

TEXT ·CompareAndSwap(SB), NOSPLIT, $0-56
	MOVQ p+0(FP), DI
	MOVQ expected_0+8(FP), AX
	MOVQ expected_1+16(FP), DX
	MOVQ value_0+24(FP), BX
	MOVQ value_1+32(FP), CX
	LOCK
	CMPXCHG16B (DI)
	MOVQ AX, ret_0+40(FP)
	MOVQ DX, ret_1+48(FP)
	RET
