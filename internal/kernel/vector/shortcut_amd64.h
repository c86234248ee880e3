// The shortcuts are threaded code: each handler ends by jumping to the next
// instruction's. They share these registers. AX, BX, CX, DX and R12 to R15 are
// scratch. The header of each instruction set adds PUT32 and PUT64, which write the
// active lanes of a result to the row at AX.
#define IN     SI  // the running instruction
#define REGS   DI  // the register file
#define WARP   R8
#define STOP   R9  // the instruction at which the path stops
#define IDLE   R10 // the live lanes that are not active
#define ACTIVE R11

// OPERAND loads the offset of one of the shortcut's registers: 0 is the destination.
#define OPERAND(n, r) MOVL (Shortcut_regs+4*n)(IN), r

#define HANDLER(name) TEXT name(SB), NOSPLIT|NOFRAME, $0-0

#define DISPATCH \
	CMPQ IN, STOP; \
	JAE  2(PC); \
	JMP  Shortcut_handler(IN); \
	JMP  ·leaveShortcuts(SB)

#define NEXT ADDQ $const_StepBytes, IN; DISPATCH

// DECLINE_UNLESS leaves the instruction to its Go meaning, unless the flags say to go on.
#define DECLINE_UNLESS(jump) jump 2(PC); JMP ·leaveShortcuts(SB)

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

// BEGIN sets the shared registers from the arguments of an entry point.
#define BEGIN \
	MOVQ  Warp_Registers(WARP), REGS; \
	MOVL  Warp_Active(WARP), ACTIVE; \
	ANDNL Warp_Live(WARP), ACTIVE, IDLE

// These leave in AX the address of the shortcut's value in the block, or in the
// kernel's arguments.
#define BLOCKFIELD MOVQ Warp_Block(WARP), AX; ADDQ Shortcut_value(IN), AX
#define ARGUMENT   MOVQ Warp_Worker(WARP), AX; MOVQ Worker_Args(AX), AX; ADDQ Shortcut_value(IN), AX

// A comparison's result, in DX, is inverted in the lanes of the shortcut's value.
#define RESULTCOMPARISON XORL Shortcut_value(IN), DX; RESULTPRED

// A memory instruction runs in two parts. Its handler checks the addresses against
// the instruction's site and records them. It then jumps to the shortcut's mover,
// with each lane's offset in a row of vector registers (zero where the lane is not
// active), the host address that they count from in BX, and in R13 the offset below
// which it is safe to read. Either part may decline: what the first records stays true.
#define SITE   R12
#define WORKER R14

// FINDSITE leaves the site's room in R13, the address register's offset in AX, and in
// DX what turns that register into offsets. It notes the pc, in case the host has
// unmapped the memory.
#define FINDSITE \
	MOVL Shortcut_pc(IN), AX; \
	MOVL AX, Warp_PC(WARP); \
	MOVQ Warp_Worker(WARP), WORKER; \
	MOVL Shortcut_site(IN), SITE; \
	ADDQ Worker_Sites(WORKER), SITE; \
	MOVQ Site_Room(SITE), R13; \
	LEAQ -1(R13), AX; \
	SHRQ $31, AX; \
	DECLINE_UNLESS(JZ); \
	MOVQ Shortcut_value(IN), DX; \
	SUBQ Site_Start(SITE), DX; \
	OPERAND(4, AX)

// ROUTE follows the check of the offsets, with the access's size less one in CX. It
// goes on to the mover, unless the access is a global one that is to be recorded.
#define ROUTE \
	MOVQ  Site_Start(SITE), BX; \
	TESTL CX, BX; \
	DECLINE_UNLESS(JZ); \
	ADDQ  CX, R13; \
	SUBQ  Site_Origin(SITE), BX; \
	CMPB  Site_Space(SITE), $const_SpaceShared; \
	JNE   global; \
	MOVQ  Warp_Block(WARP), AX; \
	CMPQ  Block_Races(AX), $0; \
	DECLINE_UNLESS(JEQ); \
	ADDQ  Block_Shared(AX), BX; \
	ADDQ  $const_SharedSlack, R13; \
	JMP   Shortcut_mover(IN); \
global: \
	CMPB  Site_Use(SITE), $const_UseUpdate; \
	JNE   plain; \
	MOVQ  Site_Counts(SITE), BX; \
	TESTQ BX, BX; \
	DECLINE_UNLESS(JNZ); \
	JMP   Shortcut_mover(IN); \
plain: \
	MOVQ  Site_Fragments(SITE), AX; \
	SUBQ  $const_MaxFragments, AX; \
	ORQ   Site_Written(SITE), AX; \
	JNZ   2(PC); \
	JMP   Shortcut_mover(IN)

// ENTRY fills in a handlerEntry of the file's TABLE.
#define ENTRY(i, handler, name) \
	DATA TABLE+(i*handlerEntry__size+handlerEntry_address)(SB)/8, $handler(SB); \
	DATA TABLE+(i*handlerEntry__size+handlerEntry_name)(SB)/16, $name
