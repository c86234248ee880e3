package isa_test

import (
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
)

// BenchmarkInstruction runs an instruction a thousand times in one warp.
func BenchmarkInstruction(b *testing.B) {
	for _, name := range strings.Fields(`add.s32 mul.hi.u32 div.s32 rem.u64 addc.cc.u32 bfe.u32 popc.b32 prmt.b32 shf.l.wrap.b32 lop3.b32
		setp.lt.s16 fma.rn.f32 fma.rn.ftz.f32 fma.rm.f32 add.ftz.f32 max.ftz.f32 setp.lt.ftz.f32 div.rn.f32 div.full.f32 sqrt.rn.f32 rcp.rn.f32
		ex2.approx.ftz.f32 lg2.approx.f32 rsqrt.approx.f32 copysign.f32 fma.rn.f64 fma.rz.f64 sqrt.rn.f64 add.f16 fma.rn.f16x2 fma.rn.bf16
		cvt.f32.f16 cvt.rn.f16.f32 cvt.rn.bf16.f32 cvt.sat.f32.f32 cvt.rni.f32.f32 cvt.rzi.s32.f32 cvt.rn.f32.f64 cvt.rn.f64.s64`) {
		b.Run(name, func(b *testing.B) {
			s, g := spell(name), kerneltest.NewGPU(b)
			trials := make([]trial, ir.WarpSize)
			for i := range trials {
				trials[i].active = 1
				for j, t := range s.operands[1:] {
					trials[i].operands[j] = uint64(1000*i + j + 1)
					if f, _, ok := formatNamed(t); ok {
						trials[i].operands[j] = f.Encode(float64(i+j+1)/7, fp.NearestEven) * (1 + oneIf(f.Bits() == 16)<<16)
					}
				}
			}
			k, p := g.Kernel(trialKernel(strings.Repeat(s.statement(), 1000), s.operands[0], 0), "k"), kerneltest.Upload(g, trials)
			for b.Loop() {
				if err := g.Run(k, 1, ir.WarpSize, p); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
