package control_test

import (
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
)

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func TestCalls(t *testing.T) {
	const twoFunctions = `.func (.param .b32 r) double(.param .b32 x) { .reg .b32 v; ld.param.b32 v, [x]; add.u32 v, v, v; st.param.b32 [r], v; ret; }
		.func (.param .b32 r) square(.param .b32 x) { .reg .b32 v; ld.param.b32 v, [x]; mul.lo.u32 v, v, v; st.param.b32 [r], v; ret; }
		.const .u64 table[2] = {double, square};`
	kerneltest.CheckPrograms(t, []kerneltest.Program{
		{Name: "recursion", Block: 40, Want: func(i int) int { return fibonacci(i % 11) }, Body: "rem.u32 %r2, %t, 11; call (%r15), fib, (%r2);",
			Declarations: `.func (.reg .u32 r) fib(.reg .u32 n) { .reg .pred p; .reg .u32 a, b;
				mov.u32 r, n; setp.lt.u32 p, n, 2; @p ret; sub.u32 a, n, 1; call (a), fib, (a); sub.u32 b, n, 2; call (b), fib, (b); add.u32 r, a, b; }`},
		{Name: "mutual recursion with locals", Want: func(i int) int { return i * (i + 1) / 2 }, Body: "call (%r15), f, (%t);",
			Declarations: `.func (.reg .u32 r) f(.reg .u32 n);
				.func (.reg .u32 r) g(.reg .u64 p) { .reg .u32 n; ld.u32 n, [p]; sub.u32 n, n, 1; call (r), f, (n); }
				.func (.reg .u32 r) f(.reg .u32 n) { .local .u32 kept[9]; .reg .pred p; .reg .u64 q; .reg .u32 m;
				mov.u32 r, 0; setp.eq.u32 p, n, 0; @p ret; st.local.u32 [kept+32], n; cvta.local.u64 q, kept+32; call (r), g, (q); ld.local.u32 m, [kept+32]; add.u32 r, r, m; }`},
		{Name: "structs", Want: func(i int) int { return 100*i - 3 }, Body: `{ .param .align 8 .b8 in[16]; .param .align 4 .b8 out[8];
				st.param.b8 [in], -3; cvt.u64.u32 %d1, %t; st.param.b64 [in+8], %d1; call (out), f, (in); ld.param.v2.b32 {%r2, %r3}, [out]; } mad.lo.s32 %r15, %r2, 100, %r3;`,
			Declarations: `.func (.param .align 8 .b8 r[8]) f(.param .align 8 .b8 s[16]) { .reg .b32 a, b; .reg .b64 p;
				mov.u64 p, s; ld.local.b32 a, [p+8]; ld.param.s8 b, [s]; st.param.v2.b32 [r], {a, b}; }`},
		{Name: "variable arguments", Want: func(i int) int { return i + 5 }, Body: `{ .param .align 8 .b8 rest[8]; st.param.v2.b32 [rest], {%t, 5}; call (%r15), sum, (2, rest); }
				call (%r2), sum, (0); add.u32 %r15, %r15, %r2;`,
			Declarations: `.func (.reg .u32 r) sum(.reg .u32 n, .param .align 8 .b8 list[]) { .local .u32 l; .reg .pred p; .reg .u32 v; .reg .u64 q; mov.u64 q, list; mov.u32 r, 0; st.local.u32 [l], 99;
				loop: setp.eq.u32 p, n, 0; @p ret; ld.local.u32 v, [q]; add.u32 r, r, v; add.u64 q, q, 4; sub.u32 n, n, 1; bra loop; }`},
		{Name: "pointers to functions", Declarations: twoFunctions, Want: func(i int) int { return kerneltest.Pick(i%2 == 0, 2*i, i*i) }, Body: `
			and.b32 %r2, %t, 1; mov.u64 %d1, table; mad.wide.u32 %d1, %r2, 8, %d1; ld.const.u64 %d2, [%d1];
			{ .param .b32 x, y; proto: .callprototype (.param .b32 _) _ (.param .b32 _); st.param.b32 [x], %t; call (y), %d2, (x), proto; ld.param.b32 %r15, [y]; }`},
		{Name: "a barrier in a function", Block: 64, Want: func(i int) int { return 63 - i }, Body: "call (%r15), mirror, (%t);",
			Declarations: `.shared .u32 s[64]; .func (.reg .u32 r) mirror(.reg .u32 t) { .reg .u32 p, q;
				mov.u32 p, s; mad.lo.u32 q, t, 4, p; st.shared.u32 [q], t; bar.sync 0; mad.lo.s32 q, t, -4, p; ld.shared.u32 r, [q+252]; }`},
		{Name: "exit from a function", Grid: 3, Want: func(i int) int { return kerneltest.Pick(i%2 == 0, 7, 0) }, Body: "call f, (%t); mov.u32 %r15, 7;",
			Declarations: ".func f(.reg .u32 t) { .reg .pred p; and.b32 t, t, 1; setp.eq.u32 p, t, 1; @p exit; }"},
		{Name: "alloca", Want: func(i int) int { return i }, Body: `mov.u32 %r2, 0;
			loop: stacksave.u64 %d1; mad.wide.u32 %d2, %t, 100, 4000; alloca.u64 %d3, %d2, 16; st.local.u32 [%d3+3996], %t; ld.local.u32 %r15, [%d3+3996];
			stackrestore.u64 %d1; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 200; @%p1 bra loop;`},
	})
}
