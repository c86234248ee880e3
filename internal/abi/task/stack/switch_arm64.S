// switch_stack and start_stack, which stack.h declares.

.macro function name
	.globl \name
	.hidden \name
	.type \name, %function
	.p2align 4
\name:
	.cfi_startproc
.endm

// Stores or loads the registers that a call must keep.
.macro registers move
	\move x29, x30, [sp, 0]
	\move x19, x20, [sp, 16]
	\move x21, x22, [sp, 32]
	\move x23, x24, [sp, 48]
	\move x25, x26, [sp, 64]
	\move x27, x28, [sp, 80]
	\move d8, d9, [sp, 96]
	\move d10, d11, [sp, 112]
	\move d12, d13, [sp, 128]
	\move d14, d15, [sp, 144]
.endm

.macro save
	sub sp, sp, 160
	.cfi_def_cfa_offset 160
	registers stp
	.cfi_offset x29, -160
	.cfi_offset x30, -152
	mov x9, sp
	str x9, [x0]
.endm

	.text
function switch_stack
	save
	mov sp, x1
.Lrestore:
	registers ldp
	add sp, sp, 160
	.cfi_def_cfa_offset 0
	.cfi_restore x29
	.cfi_restore x30
	ret
	.cfi_endproc
	.size switch_stack, . - switch_stack

function start_stack
	save
	.cfi_undefined x30 // A backtrace ends here.
	mov x29, 0
	mov sp, x1
	mov x0, x1
	blr x2
	mov sp, x0
	b .Lrestore
	.cfi_endproc
	.size start_stack, . - start_stack

	.section .note.GNU-stack, "", %progbits
