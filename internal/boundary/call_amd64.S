// crosscall_on, which boundary.c declares.

	.text
	.globl crosscall_on
	.hidden crosscall_on
	.type crosscall_on, @function
crosscall_on:
	.cfi_startproc
	push %rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov %r8, %rsp
	and $-16, %rsp
	call crosscall2@PLT
	leave
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size crosscall_on, . - crosscall_on

	.section .note.GNU-stack, "", @progbits
