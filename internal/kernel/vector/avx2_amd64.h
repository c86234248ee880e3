#include "shortcut_amd64.h"

// A 32-bit row is in Y0 to Y3, and a 64-bit row in Y0 to Y7. Y8 to Y11 have all ones
// in the active lanes of a 32-bit row; the worker's scratch has a copy, at MASKS.
// Y12 to Y15 are scratch.
#define MASKS const_narrowRowBytes

// PART addresses a vector of the row whose offset is in r, and HALFPART half of one.
#define PART(r, n)     (32*n)(REGS)(r*1)
#define HALFPART(r, n) (16*n)(REGS)(r*1)

// ROW32 and ROW64 expand step(op, n, y) for each vector of a row.
#define ROW32(step, op) step(op, 0, Y0); step(op, 1, Y1); step(op, 2, Y2); step(op, 3, Y3)
#define ROW64(step, op) ROW32(step, op); step(op, 4, Y4); step(op, 5, Y5); step(op, 6, Y6); step(op, 7, Y7)

#define READ(op, n, y)     op PART(AX, n), y
#define READHALF(op, n, y) op HALFPART(AX, n), y
#define COMBINE(op, n, y)  op PART(AX, n), y, y
#define WITHY12(op, n, y)  op Y12, y, y
#define COPYY12(op, n, y)  op Y12, y
#define WRITE(op, n, y)    op y, PART(AX, n)

// GET reads operand n into a row, and WITH combines the row with it.
#define GET32(n)      OPERAND(n, AX); ROW32(READ, VMOVDQA)
#define GET64(n)      OPERAND(n, AX); ROW64(READ, VMOVDQA)
#define WITH32(op, n) OPERAND(n, AX); ROW32(COMBINE, op)
#define WITH64(op, n) OPERAND(n, AX); ROW64(COMBINE, op)
#define WIDEN(op, n)  OPERAND(n, AX); ROW64(READHALF, op)

#define KEEP32(n, y, mask) VMOVDQA PART(AX, n), Y12; VBLENDVPS mask, y, Y12, y
#define KEEP64(op, n, y)   VPMOVSXDQ (MASKS+16*n)(CX), Y13; KEEP32(n, y, Y13)

#define PUT32 \
	TESTL IDLE, IDLE; \
	JZ    9(PC); \
	KEEP32(0, Y0, Y8); \
	KEEP32(1, Y1, Y9); \
	KEEP32(2, Y2, Y10); \
	KEEP32(3, Y3, Y11); \
	ROW32(WRITE, VMOVDQA)

#define PUT64 \
	TESTL IDLE, IDLE; \
	JZ    27(PC); \
	MOVQ  Warp_Worker(WARP), CX; \
	MOVQ  Worker_Scratch(CX), CX; \
	ROW64(KEEP64, NOP); \
	ROW64(WRITE, VMOVDQA)

#define SPLAT(value, y) MOVL $value, AX; VMOVD AX, X15; VPBROADCASTD X15, y

// WORDS gathers the low (0x88) or high (0xdd) words of two vectors of a 64-bit row.
#define WORDS(which, a, b, y) VSHUFPS $which, b, a, y; VPERMQ $0xd8, y, y
#define NARROW(which) WORDS(which, Y0, Y1, Y0); WORDS(which, Y2, Y3, Y1); WORDS(which, Y4, Y5, Y2); WORDS(which, Y6, Y7, Y3)

// SIGNS32 and SIGNS64 collect the sign of each lane of a row in DX.
#define SIGN32(op, n, y) VMOVMSKPS y, BX; SHLL $(8*n), BX; ORL BX, DX
#define SIGN64(op, n, y) VMOVMSKPD y, BX; SHLL $(4*n), BX; ORL BX, DX
#define SIGNS32          XORL DX, DX; ROW32(SIGN32, NOP)
#define SIGNS64          XORL DX, DX; ROW64(SIGN64, NOP)
