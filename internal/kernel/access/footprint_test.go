package access_test

import (
	"slices"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

func TestFootprintKeepsSignalsApart(t *testing.T) {
	g := kerneltest.NewGPU(t)
	k := g.Kernel(kerneltest.Wrap("", "ld.u32 %r2, [%ai];\nst.u8 [%bi+1], %r2;\nmembar.gl; st.volatile.u32 [%b+400], 1;"), "k")
	a, b := kerneltest.Upload(g, make([]uint32, 128)), kerneltest.Upload(g, make([]uint32, 128))
	var f access.Footprint
	if err := g.Launch(k, simt.Launch{Grid: kerneltest.Along(1), Block: kerneltest.Along(2), Footprint: &f}, a, b); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(f.Reads, []check.Range{{Start: a, End: a + 8}}) || !slices.Equal(f.Writes, []check.Range{{Start: b + 1, End: b + 2}, {Start: b + 5, End: b + 6}}) ||
		!slices.Equal(f.Signals, []check.Range{{Start: b + 400, End: b + 404}}) || !f.Fenced || f.Where(a, false).Line != 10 || f.Where(b, true).Line != 11 {
		t.Errorf("with a at %d and b at %d, the footprint is %+v", a, b, f)
	}
}

func TestFootprintOfAtomicAndVolatileAccesses(t *testing.T) {
	const loop = "mov.u32 %r2, 0; l: red.add.u32 [%a+8], 1; red.add.u32 [%a+16], 1; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 200; @%p1 bra l;"
	for _, c := range []struct {
		body           string
		reads, updates []check.Range // as offsets in a
		signals        bool
	}{
		{body: loop, updates: []check.Range{{Start: 8, End: 12}, {Start: 16, End: 20}}},
		{body: "atom.add.u32 %r2, [%a], 1; st.global.u32 [%bi], %r2;", updates: []check.Range{{Start: 0, End: 4}}},
		{body: "l: atom.exch.b32 %r2, [%a], 1; setp.eq.u32 %p1, %r2, 0; @%p1 bra l;", updates: []check.Range{{Start: 0, End: 4}}, signals: true},
		{body: "ld.volatile.u32 %r2, [%ai]; st.volatile.u32 [%ai+128], %r2;", reads: []check.Range{{Start: 0, End: 128}}, updates: []check.Range{{Start: 128, End: 256}}},
		{body: "st.volatile.u32 [%a], 1;", signals: true},
	} {
		g := kerneltest.NewGPU(t)
		a := kerneltest.Upload(g, make([]uint32, 64))
		var f access.Footprint
		if err := g.Launch(g.Kernel(kerneltest.Wrap("", c.body), "k"), simt.Launch{Grid: kerneltest.Along(1), Block: kerneltest.Along(32), Footprint: &f}, a, kerneltest.Upload(g, make([]uint32, 64))); err != nil {
			t.Fatal(err)
		}
		inA := func(got, want check.Range) bool { return got == check.Range{Start: a + want.Start, End: a + want.End} }
		if !slices.EqualFunc(f.Reads, c.reads, inA) || !slices.EqualFunc(f.Updates, c.updates, inA) ||
			len(f.Signals) > 0 != c.signals || !slices.Equal(f.Sent, []check.Range{{Start: a, End: a + 256}}) {
			t.Errorf("%s\nwith a at %d, the footprint is %+v", c.body, a, f)
		}
	}
}
