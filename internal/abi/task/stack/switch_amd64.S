// switch_stack and start_stack, which stack.h declares.

.macro function name
	.globl \name
	.hidden \name
	.type \name, @function
	.p2align 4
\name:
	.cfi_startproc
.endm

.macro save
	.irp register, rbp, rbx, r12, r13, r14, r15
	push %\register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %\register, 0
	.endr
	mov %rsp, (%rdi)
.endm

	.text
function switch_stack
	save
	mov %rsi, %rsp
.Lrestore:
	.irp register, r15, r14, r13, r12, rbx, rbp
	pop %\register
	.cfi_adjust_cfa_offset -8
	.cfi_restore %\register
	.endr
	ret
	.cfi_endproc
	.size switch_stack, . - switch_stack

function start_stack
	save
	.cfi_undefined %rip // A backtrace ends here.
	xor %ebp, %ebp
	mov %rsi, %rsp
	mov %rsi, %rdi
	call *%rdx
	mov %rax, %rsp
	jmp .Lrestore
	.cfi_endproc
	.size start_stack, . - start_stack

	.section .note.GNU-stack, "", @progbits
