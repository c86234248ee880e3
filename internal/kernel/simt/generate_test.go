package simt_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
)

const randomBufferBytes = 16 << 10

// generator writes a random kernel. It favours what the compiler treats specially: values
// that are a scalar plus a pattern, branches that part a warp, and accesses whose idle
// lanes are out of bounds.
type generator struct {
	*rand.Rand
	text     strings.Builder
	labels   int
	shuffles bool // every warp is whole, and stays so
}

func randomKernel(random *rand.Rand) (string, driver.Dim) {
	g := &generator{Rand: random}
	block := anyOf(g, []driver.Dim{{X: 64, Y: 1, Z: 1}, {X: 32, Y: 3, Z: 1}, {X: 16, Y: 4, Z: 1}, {X: 8, Y: 4, Z: 2}, {X: 50, Y: 1, Z: 1}, {X: 16, Y: 3, Z: 1}, {X: 5, Y: 7, Z: 2}, {X: 128, Y: 1, Z: 1}}...)
	g.shuffles = block.Volume()%ir.WarpSize == 0 && g.IntN(3) > 0
	g.line(".reg .b32 %%x<8>, %%n<4>; .reg .b64 %%w<3>; .local .align 16 .b8 l[64]; mov.u64 %%w0, 1; mov.u64 %%w1, %%d0; mov.u64 %%w2, %%d0;")
	for i, source := range []string{"%t", "%tid.y", "%ctaid.x", "%i", "%laneid", "3", "%ctaid.y", "%tid.z"} {
		g.line("mov.u32 %%x%d, %s; setp.lt.u32 %%p%d, %%x%[1]d, 2; st.local.v2.u32 [l+%[4]d], {%%t, %%x%[1]d};", i, source, 1+i%3, 8*i)
	}
	g.statements(10+g.IntN(14), 0, true)
	g.line("mov.u32 %%r2, %%tid.y; mad.lo.u32 %%r2, %%r2, %d, %%i; mad.wide.u32 %%d1, %%r2, 4, %%a; xor.b64 %%d2, %%w0, %%w1; xor.b64 %%d2, %%d2, %%w2; mov.b64 {%%r3, %%r4}, %%d2; add.u32 %%r3, %%r3, %%r4;", 3*block.X)
	for i := range 8 {
		g.line("mad.lo.u32 %%r3, %%r3, 31, %%x%d;", i)
	}
	g.line("red.global.xor.b32 [%%d1], %%r3;")
	return kerneltest.Wrap(".shared .align 16 .b8 s[2048]; .shared .align 16 .b8 other[64];", g.text.String()), block
}

func anyOf[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) line(format string, args ...any) { fmt.Fprintf(&g.text, format+"\n", args...) }

func (g *generator) x() string { return fmt.Sprintf("%%x%d", g.IntN(8)) }
func (g *generator) w() string { return fmt.Sprintf("%%w%d", g.IntN(3)) }
func (g *generator) p() string { return fmt.Sprintf("%%p%d", 1+g.IntN(3)) }

func (g *generator) constant() string {
	return fmt.Sprint(anyOf(g, 0, 1, 1, 2, 3, 4, 5, 7, 8, 15, 16, 31, 32, 33, 64, -1, -2, -16, 255, 1<<31-5))
}

func (g *generator) operand() string { return anyOf(g, g.x(), g.constant(), g.constant(), "%t") }
func (g *generator) guard() string {
	return anyOf(g, "", "", "", "", "", "@"+g.p()+" ", "@!"+g.p()+" ")
}

func (g *generator) label() string {
	g.labels++
	return fmt.Sprint("L", g.labels)
}

// statements may have barriers and shuffles if the whole block runs them together.
func (g *generator) statements(n, depth int, together bool) {
	for range n {
		switch kind := g.IntN(20); {
		case kind < 7:
			g.arithmetic()
		case kind < 13:
			g.access()
		case kind < 15 && depth < 3:
			otherwise, end := g.label(), g.label()
			g.line("%s @%%p4 bra %s;", g.comparison("%p4"), otherwise)
			g.statements(1+g.IntN(3), depth+1, false)
			g.line("%s %s:", anyOf(g, "", "bra "+end+";", "bra "+end+";"), otherwise)
			g.statements(g.IntN(3), depth+1, false)
			g.line("%s:", end)
		case kind < 17 && depth < 2:
			g.loop(depth, together)
		case kind < 19 && (together || g.IntN(30) == 0):
			g.line("bar.sync 0;")
		case together && g.shuffles:
			g.line("shfl.sync.%s.b32 %s|%s, %s, %s, %s, -1;", anyOf(g, "up", "down", "bfly", "idx"), g.x(), g.p(), g.x(), g.operand(), anyOf(g, "31", "0", "0x181f", g.x()))
			g.line(anyOf(g, "vote.sync.ballot.b32 %%x1, %s, -1;", "vote.sync.any.pred %%p1, %s, -1;", "vote.sync.uni.pred %%p2, !%s, -1;"), g.p())
		case !g.shuffles:
			g.line("%s @%%p4 ret;", g.comparison("%p4"))
		default:
			g.line("activemask.b32 %s;", g.x())
		}
	}
}

func (g *generator) comparison(result string) string {
	return fmt.Sprintf("setp.%s.%s %s, %s, %s;", anyOf(g, "eq", "ne", "lt", "le", "gt", "ge"), anyOf(g, "u32", "s32"), result, anyOf(g, g.x(), "%t"), g.operand())
}

func (g *generator) loop(depth int, together bool) {
	top, end, counter := g.label(), g.label(), fmt.Sprint("%n", depth)
	switch {
	case depth == 0 && g.IntN(6) == 0: // longer than a turn
		g.line("and.b32 %s, %s, 3; add.u32 %[1]s, %[1]s, 1100; %[3]s:", counter, g.operand(), top)
		g.arithmetic()
		g.arithmetic()
	case g.IntN(2) == 0:
		g.line("mov.u32 %s, %d; %s:", counter, 1+g.IntN(6), top)
		g.statements(1+g.IntN(4), depth+1, together)
	default:
		g.line("and.b32 %s, %s, 3; %s:", counter, g.x(), top)
		g.statements(1+g.IntN(3), depth+1, false)
		g.line("%s @%%p4 bra %s;", g.comparison("%p4"), end)
		g.arithmetic()
	}
	g.line("sub.u32 %s, %[1]s, 1; setp.gt.s32 %%p4, %[1]s, 0; @%%p4 bra %s; %s:", counter, top, end)
}

func (g *generator) arithmetic() {
	g.text.WriteString(g.guard())
	switch g.IntN(12) {
	case 0:
		g.line("mov.u32 %s, %s;", g.x(), anyOf(g, g.operand(), "%tid.y", "%ctaid.x", "%t", "%i"))
	case 1:
		g.line("%s", g.comparison(g.p()))
	case 2:
		g.line("selp.b32 %s, %s, %s, %s; %s.pred %s, %s, %s;", g.x(), g.operand(), g.operand(), g.p(), anyOf(g, "and", "or", "xor"), g.p(), g.p(), g.p())
	case 3:
		g.line("mad.wide.%s %s, %s, %s, %s;", anyOf(g, "s32", "u32"), g.w(), g.x(), g.operand(), g.w())
	case 4:
		g.line("%s %s, %[2]s, %d; cvt.u32.u64 %s, %[2]s;", anyOf(g, "shr.s64", "shr.u64", "shl.b64", "add.s64", "and.b64"), g.w(), g.IntN(40), g.x())
	case 5:
		g.line("cvt.%s %s, %s;", anyOf(g, "s32.s8", "u32.u8", "s32.s16", "u32.u16"), g.x(), g.x())
	default:
		g.line("%s %s, %s, %s;", anyOf(g, "add.u32", "add.u32", "sub.u32", "mul.lo.u32", "and.b32", "or.b32", "xor.b32", "shl.b32", "shr.u32", "shr.s32", "min.s32", "rem.u32", "vadd.u32.u32.u32"),
			g.x(), g.x(), g.operand())
	}
}

// access touches one or two neighboring places.
func (g *generator) access() {
	type place struct {
		space, base string
		bytes       int
	}
	where := anyOf(g, place{".global", "mov.u64 %d1, %a;", randomBufferBytes}, place{".global", "mov.u64 %d1, %b;", randomBufferBytes},
		place{"", "selp.b64 %d1, %a, %b, " + g.p() + ";", randomBufferBytes}, place{".shared", "mov.u64 %d1, s;", 2048}, place{".shared", "mov.u64 %d1, s;", 2048},
		place{".shared", "mov.u64 %d1, other;", 64}, place{"", "cvta.shared.u64 %d1, s;", 2048}, place{".local", "mov.u64 %d1, l;", 64})
	size := anyOf(g, 1, 2, 4, 4, 4, 4, 8, 8, 16)
	places := where.bytes/size - 1
	g.line("%s mad.lo.s32 %%r2, %s, %d, %s;", where.base, anyOf(g, g.x(), "%t", "%t", "%i"), anyOf(g, 1, 1, 1, 0, 2, 3, -1, 33), anyOf(g, "0", "-2", g.x()))
	guard, end := "", g.label()
	switch g.IntN(3) {
	case 0:
		g.line("setp.lt.u32 %%p5, %%r2, %d;", places+g.IntN(400)/399)
		guard = "@%p5 "
	case 1:
		g.line("setp.ge.u32 %%p5, %%r2, %d; @%%p5 bra %s;", places, end)
	default:
		g.line("and.b32 %%r2, %%r2, %d;", places/2)
	}
	g.line("mad.wide.%s %%d1, %%r2, %d, %%d1;", anyOf(g, "s32", "u32"), size)
	for i := range 1 + g.IntN(2) {
		form := map[int][2]string{1: {anyOf(g, "u8", "s8"), g.x()}, 2: {anyOf(g, "u16", "s16"), g.x()}, 4: {"u32", g.x()},
			8: anyOf(g, [2]string{"u64", g.w()}, [2]string{"v2.u32", "{%x0, %x5}"}), 16: anyOf(g, [2]string{"v2.u64", "{%w0, %w2}"}, [2]string{"v4.u32", "{%x1, %x2, %x6, %x7}"})}[size]
		address := fmt.Sprintf("[%%d1+%d]", i*size)
		switch kind := g.IntN(10); {
		case kind < 2 && size == 4 && where.space != ".local":
			g.line("%s%s %s, %s;", guard, anyOf(g, "red"+where.space+anyOf(g, ".add.u32", ".add.u32", ".max.s32", ".or.b32", ".add.f32"), "atom"+where.space+".add.u32 "+g.x()+","), address, form[1])
		case kind < 6:
			g.line("%sld%s%s.%s %s, %s;", guard, anyOf(g, "", "", "", "", "", "", "", ".volatile"), where.space, form[0], form[1], address)
		default:
			g.line("%sst%s.%s %s, %s;", guard, where.space, form[0], address, form[1])
		}
	}
	g.line("%s:", end)
}
