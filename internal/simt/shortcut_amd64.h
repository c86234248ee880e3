// The shortcuts are threaded code: each handler ends by jumping to the next
// instruction's. They share these registers, and use only Z16 and up, which need
// no VZEROUPPER. AX, BX, CX, DX, R12, R13, R14 and K5 to K7 are scratch.
#define IN     SI  // the running instruction
#define REGS   DI  // the register file
#define WARP   R8
#define STOP   R9  // the instruction at which the path stops
#define IDLE   R10 // the live lanes that are not active
#define ACTIVE R11
// K1 and K2 mask the halves of a 32-bit row. K1, K3, K2 and K4 mask the quarters
// of a 64-bit row.

// OPERAND loads the offset of one of the shortcut's registers: 0 is the destination.
#define OPERAND(n, r) MOVL (shortcut_regs+4*n)(IN), r

// HALF and QUARTER address a part of the row whose offset is in r.
#define HALF(r, n)    (64*n)(REGS)(r*1)
#define QUARTER(r, n) (32*n)(REGS)(r*1)

#define HANDLER(name) TEXT name(SB), NOSPLIT|NOFRAME, $0-0

#define DISPATCH \
	CMPQ IN, STOP; \
	JAE  2(PC); \
	JMP  shortcut_handler(IN); \
	JMP  ·leaveShortcuts(SB)

#define NEXT ADDQ $instruction__size, IN; DISPATCH

// DECLINE_UNLESS leaves the instruction to its Go meaning, unless the flags say to go on.
#define DECLINE_UNLESS(jump) jump 2(PC); JMP ·leaveShortcuts(SB)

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

#define RESULT32 OPERAND(0, AX); PUT32; NEXT
#define RESULT64 OPERAND(0, AX); PUT64; NEXT

// PUTPRED writes the active lanes of DX to the predicate at AX.
#define PUTPRED \
	TESTL IDLE, IDLE; \
	JZ    4(PC); \
	XORL  (REGS)(AX*1), DX; \
	ANDL  ACTIVE, DX; \
	XORL  (REGS)(AX*1), DX; \
	MOVL  DX, (REGS)(AX*1)

#define RESULTPRED OPERAND(0, AX); PUTPRED; NEXT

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

// ENTRY fills in a handlerEntry.
#define ENTRY(table, i, handler, name) \
	DATA table+(i*handlerEntry__size+handlerEntry_address)(SB)/8, $handler(SB); \
	DATA table+(i*handlerEntry__size+handlerEntry_name)(SB)/16, $name
