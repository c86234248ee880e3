#include "shortcut_amd64.h"

// A 32-bit row is in Z16 and Z17, under the masks K1 and K2. A 64-bit row is in Z16
// to Z19, under K1, K3, K2 and K4. Z20 and up, and K5 to K7, are scratch.

// HALF and QUARTER address a part of the row whose offset is in r.
#define HALF(r, n)    (64*n)(REGS)(r*1)
#define QUARTER(r, n) (32*n)(REGS)(r*1)

// PUT32 writes Z16 and Z17 to the row at AX. A converged warp overwrites the whole
// row, which spares it a dependency on the old value. A diverged one blends, since
// a load cannot be served from a masked store that is still in flight.
#define PUT32 \
	TESTL     IDLE, IDLE; \
	JZ        5(PC); \
	KEEP(VPBLENDMD, 0, K1, Z16); \
	KEEP(VPBLENDMD, 1, K2, Z17); \
	VMOVDQA32 Z16, HALF(AX, 0); \
	VMOVDQA32 Z17, HALF(AX, 1)

#define PUT64 \
	TESTL     IDLE, IDLE; \
	JZ        9(PC); \
	KEEP(VPBLENDMQ, 0, K1, Z16); \
	KEEP(VPBLENDMQ, 1, K3, Z17); \
	KEEP(VPBLENDMQ, 2, K2, Z18); \
	KEEP(VPBLENDMQ, 3, K4, Z19); \
	VMOVDQA64 Z16, HALF(AX, 0); \
	VMOVDQA64 Z17, HALF(AX, 1); \
	VMOVDQA64 Z18, HALF(AX, 2); \
	VMOVDQA64 Z19, HALF(AX, 3)

#define KEEP(blend, n, k, z) VMOVDQA64 HALF(AX, n), Z31; blend z, Z31, k, z

// GET32 and GET64 read operand n into Z16 and up.
#define GET32(n) OPERAND(n, AX); VMOVDQA32 HALF(AX, 0), Z16; VMOVDQA32 HALF(AX, 1), Z17
#define GET64(n) GET32(n); VMOVDQA64 HALF(AX, 2), Z18; VMOVDQA64 HALF(AX, 3), Z19

// WITH32 and WITH64 combine Z16 and up with operand n.
#define WITH32(op, n) OPERAND(n, AX); op HALF(AX, 0), Z16, Z16; op HALF(AX, 1), Z17, Z17
#define WITH64(op, n) WITH32(op, n); op HALF(AX, 2), Z18, Z18; op HALF(AX, 3), Z19, Z19

// WIDEN converts the 32-bit row of operand n into four vectors.
#define WIDEN(op, n, a, b, c, d) \
	OPERAND(n, AX); \
	op QUARTER(AX, 0), a; \
	op QUARTER(AX, 1), b; \
	op QUARTER(AX, 2), c; \
	op QUARTER(AX, 3), d

// NARROW converts Z16 to Z19 into a 32-bit row in Z16 and Z17.
#define NARROW(op) \
	op           Z16, Y16; \
	op           Z17, Y17; \
	op           Z18, Y18; \
	op           Z19, Y19; \
	VINSERTI64X4 $1, Y17, Z16, Z16; \
	VINSERTI64X4 $1, Y19, Z18, Z17

// EACH64 combines Z16 to Z19 with Z20 to Z23.
#define EACH64(op) op Z20, Z16, Z16; op Z21, Z17, Z17; op Z22, Z18, Z18; op Z23, Z19, Z19

#define SPLAT(value, z) MOVL $value, AX; VPBROADCASTD AX, z

// NUMBERS32 and NUMBERS64 decline if an active lane is NaN.
#define UNORDERED $3
#define NUMBERS32 \
	VCMPPS   UNORDERED, Z16, Z16, K1, K5; \
	VCMPPS   UNORDERED, Z17, Z17, K2, K6; \
	KORTESTW K5, K6; \
	DECLINE_UNLESS(JZ)
#define NUMBERS64 \
	VCMPPD   UNORDERED, Z16, Z16, K1, K5; \
	VCMPPD   UNORDERED, Z17, Z17, K3, K6; \
	KORB     K5, K6, K7; \
	VCMPPD   UNORDERED, Z18, Z18, K2, K5; \
	VCMPPD   UNORDERED, Z19, Z19, K4, K6; \
	KORB     K5, K6, K5; \
	KORTESTB K5, K7; \
	DECLINE_UNLESS(JZ)
