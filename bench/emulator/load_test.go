//go:build cgo

package main

import (
	"bytes"
	"fmt"
	"runtime"
	"testing"

	"github.com/cuasync/cuasync/internal/driver/emu"
)

const moduleHeader = ".version 8.0\n.target sm_80\n.address_size 64\n"

// moduleShapes make PTX of a head, a part that repeats with its number as
// argument 1 and the next as argument 2, and a tail.
var moduleShapes = []struct{ name, head, part, tail string }{
	{name: "kernels", part: `.entry k%[1]d(.param .u64 in) {
	.reg .b32 r<3>; .reg .b64 d<4>; .reg .pred p;
	ld.param.u64 d0, [in]; mov.u32 r0, %%tid.x; setp.ge.u32 p, r0, %[2]d; @p bra done;
	mul.wide.u32 d1, r0, 4; add.s64 d2, d0, d1; ld.global.f32 r1, [d2];
	fma.rn.f32 r2, r1, r1, 0f3F800000; st.global.f32 [d2], r2;
done: ret;
}
`},
	{name: "branches", head: ".entry k(.param .u64 in) { .reg .b32 r<2>; .reg .b64 d; .reg .pred p; ld.param.u64 d, [in];\n", part: `
L%[1]d:	ld.global.u32 r0, [d+4];
	mad.lo.s32 r1, r0, r0, r1;
	setp.lt.u32 p, r1, r0;
	@p bra M%[2]d;
	st.global.u32 [d], r1;
	@!p bra L%[1]d;
M%[2]d:`, tail: "ret; }"},
	{name: "calls", head: ".func f0() { ret; }\n", part: ".func f%[2]d() { call f%[1]d; ret; }\n.entry k%[1]d() { call f%[2]d; ret; }\n"},
	{name: "data", head: ".global .u32 table[] = {", part: "%d, %d, ", tail: "0};"},
}

// BenchmarkLoad parses and decodes modules of growing size. It reports the memory
// that a loaded module keeps for each byte of its text.
func BenchmarkLoad(b *testing.B) {
	d, err := openDevice(emu.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer d.Close()
	for _, shape := range moduleShapes {
		for _, megabytes := range []int{1, 10, 50} {
			b.Run(fmt.Sprintf("%s/%dMB", shape.name, megabytes), func(b *testing.B) {
				text := bytes.NewBufferString(moduleHeader + shape.head)
				for i := 0; text.Len() < megabytes*1e6; i++ {
					fmt.Fprintf(text, shape.part, i, i+1)
				}
				text.WriteString(shape.tail)
				benchmarkLoad(b, d, text.Bytes())
			})
		}
	}
}

func benchmarkLoad(b *testing.B, d *device, text []byte) {
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	var kept int64
	for b.Loop() {
		module, err := d.LoadModule(text, -1)
		if err != nil {
			b.Fatal(err)
		}
		b.StopTimer()
		loaded := liveHeap()
		if err := d.UnloadModule(module); err != nil {
			b.Fatal(err)
		}
		kept = loaded - liveHeap()
		b.StartTimer()
	}
	b.ReportMetric(float64(kept)/float64(len(text)), "kept-B/B")
}

func liveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
