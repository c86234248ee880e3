package isa_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/test/forms"
)

// trial is laid out as a forms.Trial.
type trial struct {
	operands [4]uint64
	active   uint32
	flag     uint32 // the carry, and the old value of p8; both are read back
	result   uint64
}

func trialKernel(statement string, t ptx.Type, result int) string {
	return forms.Header + forms.Entry("k", statement, t, result)
}

func runTrials(g *kerneltest.GPU, k *simt.Kernel, trials []trial) []trial {
	p := kerneltest.Upload(g, trials)
	if err := g.Run(k, 1, len(trials), p); err != nil {
		g.T.Fatal(err)
	}
	return kerneltest.Download[trial](g, p, len(trials))
}

func loadStatement(statement string) error {
	_, err := new(kerneltest.GPU).Load(forms.Header + ".entry k() {\n" + forms.Registers + statement + "}")
	return err
}

// agrees says whether got is a result that the specification allows.
func (s *spelling) agrees(got, want uint64) bool {
	t := s.operands[0]
	if t == ptx.Pred {
		return got == want&1
	}
	want &= lowBits(8 * uint(t.Size()))
	f, count, isFloat := formatNamed(t)
	if got == want || !isFloat || s.opcode == "selp" || s.opcode == "slct" {
		return got == want
	}
	openNaN := t == ptx.F64 || s.opcode == "abs" || s.opcode == "neg" || s.opcode == "copysign"
	tolerance := oneIf(s.has("approx"))
	if t == ptx.F64 && s.has("approx") && s.has("ftz") {
		tolerance = 1 << 34 // four units of the upper word
	}
	for e := range uint(count) {
		a, b := got>>(e*f.Bits())&lowBits(f.Bits()), want>>(e*f.Bits())&lowBits(f.Bits())
		if max(a, b)-min(a, b) > tolerance && (!openNaN || !math.IsNaN(f.Decode(a)) || !math.IsNaN(f.Decode(b))) {
			return false
		}
	}
	return true
}

// TestEverySpelling runs two full warps and one with idle lanes. In half of the
// kernels the result overwrites the first operand.
func TestEverySpelling(t *testing.T) {
	g, rng, tested := kerneltest.NewGPU(t), rand.New(rand.NewPCG(1, 2)), map[string]bool{}
	for _, s := range allSpellings() {
		statement := s.statement()
		if loadStatement(statement) != nil {
			continue
		}
		tested[s.opcode] = true
		trials := make([]trial, 3*ir.WarpSize)
		for i := range trials {
			trials[i] = trial{active: uint32(oneIf(i < 2*ir.WarpSize || rng.IntN(3) > 0)), flag: rng.Uint32N(2)}
			for j, t := range s.operands[1:] {
				trials[i].operands[j] = randomOperand(rng, t)
			}
			if i%8 == 0 && len(s.operands) > 2 {
				trials[i].operands[1] = trials[i].operands[0]
			}
		}
		result := rng.IntN(2)
		statement = strings.Replace(statement, " "+registerFor(s.operands[0], 0), " "+registerFor(s.operands[0], result), 1)
		for i, got := range runTrials(g, g.Kernel(trialKernel(statement, s.operands[0], result), "k"), trials) {
			want, flag := got.operands[0], trials[i].flag == 1
			if got.active == 1 {
				want, flag = s.expected(got.operands, flag)
			}
			if !s.agrees(got.result, want) || flag != (got.flag == 1) {
				t.Errorf("%s on %#x: got %#x and flag %d, want %#x and %t", statement, trials[i], got.result, got.flag, want, flag)
				break
			}
		}
	}
	for _, pattern := range spellingPatterns {
		for opcode := range strings.SplitSeq(strings.Fields(pattern)[0], "|") {
			if !tested[opcode] {
				t.Errorf("no form of %s loads", opcode)
			}
		}
	}
}

// The results here are worked out from the specification. They cover the operand
// forms that a spelling does not determine, and its stated special cases.
func TestWorkedExamples(t *testing.T) {
	g := kerneltest.NewGPU(t)
	for _, c := range []struct {
		statement  string
		a, b, c, d uint64
	}{
		{"vadd.u32.u32.s32 r0, r1.b2, r2.h1;", 0x00ff0000, 0xfffe0000, 0, 0xfd},
		{"vsub.s32.u32.u32.sat r0.b1, r1.h0, r2.b3, r3;", 1, 0xff000000, 0x11223344, 0x11228044},
		{"vset.s32.s32.lt r0.h1, r1.b0, r2, r3;", 0x80, 0, 0x11223344, 0x00013344},
		{"vmad.s32.u32.u32 r0, -r1.h0, r2.h0, r3;", 3, 5, 100, 85},
		{"vmad.s32.u32.u32.sat r0, r1, r2, -r3;", 0xffffffff, 0xffffffff, 1, 0x7fffffff},
		{"vmad.s32.u32.u32.sat.shr7 r0, -r1, r2, r3;", 0xffffffff, 0xffffffff, 1, 0x80000000},
		{"vadd2.u32.u32.u32 r0.h1, r1.h01, r2.h03, r3;", 0x00020001, 0x00400030, 0xaaaabbbb, 0x0002bbbb},
		{"vmax4.u32.u32.u32.add r0.b20, r1.b0123, r2.b4444, r3;", 0x09070501, 0x06, 100, 115},
		{"lop3.and.b32 r0|p5, r1, r2, r3, 0x80, !p3; selp.u32 r0, r0, 9, p5;", 6, 14, 12, 4},
		{"lop3.or.b32 _|p5, r1, r2, r3, 0x80, p3; selp.u32 r0, 7, 9, p5;", 1, 2, 4, 9},
		{"setp.lt.or.s32 _|p5, r1, r2, !p3; selp.u32 r0, 7, 9, p5;", 1, 2, 1, 9},
		{"cvt.s8.u32 r0, r1;", 0x180, 0, 0, 0xffffff80},
		{"cvt.u32.s8 r0, d1;", 0x1234567880, 0, 0, 0xffffff80},
		{"fma.rn.f32 r0, r1, r1, r3;", 0x3f800800, 0, 0x21800000, 0x3f801001}, // a tie, broken by a tiny addend
		{"add.rm.f32 r0, r1, r2;", 0x3f800000, 0xbf800000, 0, 0x80000000},
		{"mul.f32 r0, r1, 0.0;", 0x7f800000, 0, 0, 0x7fffffff},
		{"mul.rn.ftz.f32 r0, r1, r2;", 0x3f7fffff, 0x00800000, 0, 0}, // flushed before it can round up
		{"mul.rp.ftz.f32 r0, r1, r2;", 0x3f7fffff, 0x00800000, 0, 0x00800000},
		{"fma.rn.ftz.f32 r0, r1, r2, r3;", 0x3f7fffff, 0x00800000, 0, 0x00800000},
		{"div.rn.ftz.f32 r0, r1, r2;", 0x00ffffff, 0x40000000, 0, 0},
		{"rcp.rp.ftz.f32 r0, r1;", 0x7e800001, 0, 0, 0},
		{"cvt.rp.ftz.f16.f32 h0, r1; cvt.u32.u16 r0, h0;", 1, 0, 0, 1},
		{"bfe.u64 d0, d1, r2, 8; cvt.u32.u64 r0, d0;", 0xabcd, 260, 0, 0},
		{"bfe.u32 r0, r1, r2, 8;", 0xabcd, 260, 0, 0xbc},
		{"bfi.b64 d0, d1, d2, r3, 8; cvt.u32.u64 r0, d0;", 0xff, 5, 260, 5},
		{"setp.lt.u32 p6|p5, r2, r1; selp.u32 r0, 7, 9, p5;", 1, 2, 0, 7}, // It writes its own guard.
		{"min.f32 r0, r1, r2;", 0, 0x80000000, 0, 0x80000000},
		{"div.approx.f32 r0, r1, r2;", 0x7f000000, 0xff000000, 0, 0x80000000},
		{"ex2.approx.f32 r0, 10.0;", 0, 0, 0, 0x44800000},
		{"lg2.approx.f32 r0, r1;", 1, 0, 0, 0xc3150000},
		{"rsqrt.approx.ftz.f32 r0, r1;", 0x80000001, 0, 0, 0xff800000},
		{"fma.rn.oob.f16x2 r0, r1, r2, r3;", 0x7ff73c00, 0x3c004000, 0x3c003c00, 0x00004200},
		{"cvt.rna.tf32.f32 r0, r1;", 0x3f801000, 0, 0, 0x3f802000},
		{"rcp.approx.ftz.f64 d0, d1; mov.b64 {_, r0}, d0;", 0xfff8000000000000, 0, 0, 0x7fffffff},
	} {
		trials := []trial{{operands: [4]uint64{c.a, c.b, c.c}, active: 1}}
		if got := runTrials(g, g.Kernel(trialKernel(c.statement, ptx.U32, 0), "k"), trials)[0].result; got != c.d {
			t.Errorf("%s on %#x, %#x, %#x: got %#x, want %#x", c.statement, c.a, c.b, c.c, got, c.d)
		}
	}
}

func TestBadArithmeticOperands(t *testing.T) {
	for statement, want := range map[string]string{
		"add.s32 r0, r1;":                         "3 operands",
		"add.s32 r0, r1.b0, r2;":                  "selector",
		"add.rs.f32 r0, r1, r2;":                  ".rs",
		"lop3.b32 r0, r1, r2, r3, 256;":           "look-up table",
		"vadd.u32.u32.u32 r0, r1.b4, r2;":         ".b4",
		"vadd.u32.u32.u32 r0, -r1, r2;":           "sign",
		"vadd2.u32.u32.u32 r0.h01, r1, r2, r3;":   ".h01",
		"vadd4.u32.u32.u32 r0, r1.b10, r2, r3;":   ".b10",
		"vmad.s32.s32.s32 r0, -r1, r2, -r3;":      "only one",
		"cvt.rn.satfinite.e2m1x2.f32 h0, r1, r2;": "type",
	} {
		if err := loadStatement(statement); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "line 6") {
			t.Errorf("%s: got %v, want an error on line 6 about %q", statement, err, want)
		}
	}
}
