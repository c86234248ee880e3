// crosscall_on, which boundary.c declares.

	.text
	.globl crosscall_on
	.hidden crosscall_on
	.type crosscall_on, %function
	.p2align 2
crosscall_on:
	.cfi_startproc
	stp x29, x30, [sp, -16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov x29, sp
	.cfi_def_cfa_register x29
	and sp, x4, -16
	bl crosscall2
	mov sp, x29
	ldp x29, x30, [sp], 16
	.cfi_def_cfa sp, 0
	ret
	.cfi_endproc
	.size crosscall_on, . - crosscall_on

	.section .note.GNU-stack, "", %progbits
