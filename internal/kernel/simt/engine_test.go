package simt_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/engine"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/native/llc"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/test/forms"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

const doubling = "ld.global.u32 %r2, [%ai]; shl.b32 %r2, %r2, 1; st.global.u32 [%bi], %r2;"

// checkDoubling launches that kernel.
func checkDoubling(t *testing.T, g *kerneltest.GPU, k *simt.Kernel) {
	t.Helper()
	in, want := make([]uint32, 1<<16), make([]uint32, 1<<16)
	for i := range in {
		in[i], want[i] = uint32(i), 2*uint32(i)
	}
	out := kerneltest.Upload(g, make([]uint32, len(in)))
	if err := g.Run(k, len(in)/128, 128, kerneltest.Upload(g, in), out); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(kerneltest.Download[uint32](g, out, len(in)), want) {
		t.Error("wrong result")
	}
}

// heat launches it until its compilation has ended, and returns how.
func heat(t *testing.T, g *kerneltest.GPU, k *simt.Kernel) error {
	for checkDoubling(t, g, k); simt.FirstCompilation(k).WantsTime(); {
		checkDoubling(t, g, k)
	}
	return simt.FirstCompilation(k).Compile()
}

func withCompiler(k *simt.Kernel, path string) *simt.Kernel {
	k.Policy.FindCompiler = func() (*llc.Compiler, error) { return llc.NewCompiler(path), nil }
	return k
}

func TestHotKernelIsCompiledAndCached(t *testing.T) {
	kerneltest.RequireCompiler(t)
	folder, g := t.TempDir(), kerneltest.NewGPU(t)
	t.Setenv("CUASYNC_CACHE", filepath.Join(folder, "cache"))
	installed, _ := engine.FindCompiler()
	llc, log := filepath.Join(folder, "llc"), filepath.Join(folder, "log")
	if err := os.WriteFile(llc, fmt.Appendf(nil, "#!/bin/sh\nprintf . >>'%s'\nexec '%s' \"$@\"\n", log, installed.Path), 0o700); err != nil {
		t.Fatal(err)
	}
	load := func(when, wantRuns string) {
		k := withCompiler(g.KernelOn(engine.Automatic, kerneltest.Wrap("", doubling)), llc)
		if err := heat(t, g, k); err != nil {
			t.Fatal(err)
		}
		kerneltest.WasCompiled(t, k)
		checkDoubling(t, g, k)
		if runs, _ := os.ReadFile(log); string(runs) != wantRuns {
			t.Errorf("%s: llc has run %d times, want %d", when, len(runs), len(wantRuns))
		}
	}
	load("at first", ".")
	load("with the cache filled", ".")
	entries, _ := filepath.Glob(filepath.Join(folder, "cache", "kernels", "*"))
	for _, entry := range entries {
		if err := os.Truncate(entry, 300); err != nil {
			t.Fatal(err)
		}
	}
	load("with the cache damaged", "..")
}

func TestFailingCompilerCostsOnlySpeed(t *testing.T) {
	t.Setenv("CUASYNC_CACHE", t.TempDir())
	for _, llc := range []string{"/bin/false", "/bin/true", "/no/such/llc"} {
		g := kerneltest.NewGPU(t)
		k := withCompiler(g.KernelOn(engine.Automatic, kerneltest.Wrap("", doubling)), llc)
		if heat(t, g, k) == nil {
			t.Errorf("%s has compiled the kernel", llc)
		}
		checkDoubling(t, g, k)
		p := kerneltest.Upload(g, make([]uint32, 32))
		if err := g.Run(withCompiler(g.KernelOn(engine.Compiler, kerneltest.Wrap("", doubling)), llc), 1, 32, p, p); err == nil || !strings.Contains(err.Error(), llc) {
			t.Errorf("with the compiler forced, got %v, want an error about %s", err, llc)
		}
	}
}

func TestOlderCompiler(t *testing.T) {
	kerneltest.RequireCompiler(t)
	compareOnRandomKernels(t, 100, max(*kerneltest.Thorough/8, 2), filepath.Join(testenv.OlderLLVM(t, "19"), "bin", "llc"))
}

func TestCompiledCodeSurvivesProtectedMemory(t *testing.T) {
	kerneltest.RequireCompiler(t)
	const threads = 4096
	for _, c := range []struct {
		name, body string
		protection int
	}{
		{"load", "\nld.global.u32 %r2, [%ai];\nst.global.u32 [%bi], %r2;", unix.PROT_NONE},
		{"store", "ld.global.u32 %r2, [%bi];\nst.global.u32 [%ai], %r2;", unix.PROT_READ},
		{"scatter", "brev.b32 %r2, %t; shr.u32 %r2, %r2, 26; sub.u32 %r2, %r2, %t; mad.wide.s32 %d1, %r2, 4, %ai;\nst.global.u32 [%d1], %t;", unix.PROT_READ},
	} {
		g := kerneltest.NewGPU(t)
		a := kerneltest.Upload(g, make([]uint32, threads))
		if err := unix.Mprotect(raw.Address(a+2*threads).Bytes(2*threads), c.protection); err != nil {
			t.Skip("pages are larger:", err)
		}
		err := g.Run(g.KernelOn(engine.Compiler, kerneltest.Wrap("", c.body)), threads/64, 64, a, kerneltest.Upload(g, make([]uint32, threads)))
		if !errors.Is(err, driver.ErrIllegalAddress) || !strings.Contains(err.Error(), "PTX line 11: the host has unmapped or protected") {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}

// All before the loop is hoisted, so each block starts in it. Half of a warp's lanes leave it early.
func TestBlocksStartWithAllTheirLanes(t *testing.T) {
	kerneltest.RequireCompiler(t)
	g := kerneltest.NewGPU(t)
	k := g.KernelOn(engine.Compiler, forms.Header+".entry k(.param .u64 counts) {"+forms.Registers+`ld.param.u64 d0, [counts];
		mov.u32 r0, %tid.x; and.b32 r1, r0, 1;
		loop: mov.u32 r2, %ctaid.x; mad.lo.u32 r2, r2, 32, r0; mad.wide.u32 d1, r2, 4, d0;
		ld.global.u32 r3, [d1]; add.u32 r4, r3, 1; st.global.u32 [d1], r4; setp.lt.u32 p0, r3, r1; @p0 bra loop; }`)
	counts := kerneltest.Upload(g, make([]uint32, 1<<18))
	if err := g.Run(k, 1<<13, 32, counts); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(kerneltest.Download[uint32](g, counts, 1<<18), slices.Repeat([]uint32{1, 2}, 1<<17)) {
		t.Error("some threads have not run their loops")
	}
}

// spreadKernel has each lane sum words of the allocation that a table gives it.
var spreadKernel = kerneltest.Wrap("", `mov.u32 %r2, %laneid; mad.wide.u32 %d1, %r2, 8, %a; ld.global.u64 %d1, [%d1]; mov.u32 %r3, 0; mov.u32 %r4, 0;
	loop: mad.lo.u32 %r5, %r3, 97, %i; and.b32 %r5, %r5, 1023; mad.wide.u32 %d2, %r5, 4, %d1; ld.global.u32 %r5, [%d2]; add.u32 %r4, %r4, %r5;
	add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 64; @%p1 bra loop; st.global.u32 [%bi], %r4;`)

// spreadTable makes allocations whose words are all their number, each with a shift of its own.
func spreadTable(g *kerneltest.GPU, allocations int) uint64 {
	table := make([]uint64, ir.WarpSize)
	for lane := range table {
		if table[lane] = table[lane%allocations]; lane < allocations {
			r, _ := g.Find(kerneltest.Upload(g, slices.Repeat([]uint32{uint32(lane)}, 1024)))
			r.Shift = uint64(1+lane) << 40
			r.Base -= r.Shift
			table[lane] = r.Base
		}
	}
	return kerneltest.Upload(g, table)
}

func TestLanesInDifferentAllocations(t *testing.T) {
	kerneltest.RequireCompiler(t)
	for _, choice := range []engine.Choice{engine.Interpreter, engine.Compiler} {
		g := kerneltest.NewGPU(t)
		out := kerneltest.Upload(g, make([]uint32, 2048))
		if err := g.Run(g.KernelOn(choice, spreadKernel), 16, 128, spreadTable(g, 5), out); err != nil {
			t.Fatal(err)
		}
		for i, sum := range kerneltest.Download[uint32](g, out, 2048) {
			if want := uint32(64 * (i % ir.WarpSize % 5)); sum != want {
				t.Fatalf("%s: thread %d has %d, want %d", choice, i, sum, want)
			}
		}
	}
}

// distantTable gives each lane a part of one allocation. The lanes then touch as many cache lines
// as they do in 32 allocations.
func distantTable(g *kerneltest.GPU) uint64 {
	base, table := kerneltest.Upload(g, make([]uint32, ir.WarpSize*1024)), make([]uint64, ir.WarpSize)
	for lane := range table {
		table[lane] = base + 4096*uint64(lane)
	}
	return kerneltest.Upload(g, table)
}

func BenchmarkLanesInDifferentAllocations(b *testing.B) {
	kerneltest.RequireCompiler(b)
	tables := []struct {
		name string
		make func(*kerneltest.GPU) uint64
	}{
		{"1", func(g *kerneltest.GPU) uint64 { return spreadTable(g, 1) }},
		{"2", func(g *kerneltest.GPU) uint64 { return spreadTable(g, 2) }},
		{"32", func(g *kerneltest.GPU) uint64 { return spreadTable(g, 32) }},
		{"1-far-apart", distantTable},
	}
	for _, choice := range []engine.Choice{engine.Interpreter, engine.Compiler} {
		for _, c := range tables {
			b.Run(fmt.Sprint(choice, "/", c.name), func(b *testing.B) {
				g := kerneltest.NewGPU(b)
				k, table, out := g.KernelOn(choice, spreadKernel), c.make(g), kerneltest.Upload(g, make([]uint32, 1<<17))
				launch := func() {
					if err := g.Run(k, 1<<10, 1<<7, table, out); err != nil {
						b.Fatal(err)
					}
				}
				launch()
				for b.Loop() {
					launch()
				}
			})
		}
	}
}
