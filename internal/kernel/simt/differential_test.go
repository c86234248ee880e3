package simt_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/engine"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// outcome is all that can be seen of a launch.
type outcome struct {
	Memory                 [][]byte
	Error                  string
	Warnings               []string
	Reads, Writes, Updates []check.Range
}

// observe launches a kernel on buffers that start with given contents. The last has yet to be written.
func observe(g *kerneltest.GPU, k *simt.Kernel, l simt.Launch, buffers []uint64, contents []byte) (o outcome) {
	for i, address := range buffers {
		copy(raw.Address(address).Bytes(uint64(len(contents))), contents)
		if r, _ := g.Find(address); i == len(buffers)-1 {
			*r = check.Region{Base: r.Base, Size: r.Size, Name: r.Name}
			r.TrackInitialization()
			r.MarkWritten(address, uint64(len(contents))/8)
		}
	}
	var f access.Footprint
	g.Warnings, l.Footprint = nil, &f
	if err := g.Launch(k, l, buffers[0], buffers[1]); err != nil {
		o.Error = err.Error()
	}
	for _, address := range buffers {
		o.Memory = append(o.Memory, kerneltest.Download[byte](g, address, len(contents)))
	}
	for _, w := range g.Warnings {
		o.Warnings = append(o.Warnings, w.Text())
	}
	o.Reads, o.Writes, o.Updates = f.Reads, f.Writes, f.Updates
	return o
}

func TestEnginesAgreeOnRandomKernels(t *testing.T) {
	kerneltest.RequireCompiler(t)
	compiler, _ := engine.FindCompiler()
	compareOnRandomKernels(t, 0, max(*kerneltest.Thorough, 16), compiler.Path)
}

// The kernels race freely, on one core, so their results show the schedule too.
func compareOnRandomKernels(t *testing.T, first uint64, n int, llc string) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	simt.WatchOnlySamples(t)
	for seed := first; seed < first+uint64(n); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g, random := kerneltest.NewGPU(t), rand.New(rand.NewPCG(seed, 7))
			g.Lenient = true
			text, block := randomKernel(random)
			contents := make([]byte, randomBufferBytes)
			for i := range contents {
				contents[i] = byte(random.Uint32())
			}
			buffers := []uint64{kerneltest.Upload(g, contents), kerneltest.Upload(g, contents)}
			interpreted, compiled := g.KernelOn(engine.Interpreter, text), withCompiler(g.KernelOn(engine.Compiler, text), llc)
			for _, schedule := range []uint64{0, 1 + seed, 0} {
				l := simt.Launch{Grid: driver.Dim{X: 7, Y: 3, Z: 1}, Block: block, Seed: schedule}
				want, got := observe(g, interpreted, l, buffers, contents), observe(g, compiled, l, buffers, contents)
				if want.Error != "" { // The counts that a failed launch had yet to add are lost.
					want.Memory, got.Memory = nil, nil
					t.Log(want.Error)
				}
				if !reflect.DeepEqual(got, want) {
					sameMemory := reflect.DeepEqual(got.Memory, want.Memory)
					got.Memory, want.Memory = nil, nil
					t.Fatalf("block %v, seed %d, same memory %t:\ncompiled:    %.1000s\ninterpreted: %.1000s\n%s", block, schedule, sameMemory, fmt.Sprint(got), fmt.Sprint(want), text)
				}
			}
			kerneltest.WasCompiled(t, compiled)
		})
	}
}

// Each kernel moves its accesses along by one element in each block, in a direction that the
// first word of b gives, until a lane leaves its memory.
func TestEnginesAgreeAtTheBounds(t *testing.T) {
	kerneltest.RequireCompiler(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	simt.WatchOnlySamples(t)
	const bytes = 1024
	for name, c := range map[string]struct {
		index, base, access string
		size                int
	}{
		"linear":    {"mov.u32 %r3, %t;", "%a", "ld.global.u32 %r5, [%d1]; ld.global.u32 %r6, [%d1+8]; add.u32 %r5, %r5, %r6;", 4},
		"bytes":     {"setp.ge.u32 %p1, %t, 20; @%p1 bra done; mov.u32 %r3, %t;", "%a", "ld.global.u8 %r5, [%d1];", 1},
		"uniform":   {"mov.u32 %r3, 0;", "%a", "ld.global.u32 %r5, [%d1];", 4},
		"store":     {"mov.u32 %r3, %t;", "%a", "st.global.u64 [%d1], %d0;", 8},
		"strided":   {"and.b32 %r3, %t, 7; mul.lo.u32 %r3, %r3, 3;", "%a", "ld.global.v4.u32 {%r5, %r6, %r7, %r8}, [%d1];", 16},
		"indexed":   {"brev.b32 %r3, %i; shr.u32 %r3, %r3, 27;", "%a", "ld.global.u32 %r5, [%d1];", 4},
		"line":      {"min.u32 %r3, %i, 1000000; mad.lo.u32 %r3, %r0, -32, %r3;", "%a", "st.global.u32 [%d1], %t;", 4},
		"wide":      {"mul.hi.u32 %r3, %i, 0x9e3779b9; and.b32 %r3, %r3, 15;", "%a", "max.u64 %d1, %d1, 1; red.global.max.u32 [%d1], %t;", 4},
		"shared":    {"mov.u32 %r3, %t;", "s", "ld.shared.u32 %r5, [%d1]; st.shared.u32 [%d1], %t;", 4},
		"idle ends": {"setp.lt.u32 %p1, %t, 5; setp.gt.or.u32 %p1, %t, 25, %p1; @%p1 bra done; mov.u32 %r3, %t;", "s", "st.shared.u32 [%d1], %t;", 4},
		"local":     {"and.b32 %r3, %t, 3;", "l", "st.local.u32 [%d1], %t;", 4},
	} {
		g := kerneltest.NewGPU(t)
		g.Lenient = true
		text := kerneltest.Wrap(fmt.Sprintf(".shared .align 16 .b8 s[%d];", bytes), fmt.Sprintf(`.local .align 16 .b8 l[%d]; ld.global.u32 %%r2, [%%b]; mov.u32 %%r5, 0;
			%s mad.lo.s32 %%r4, %%r2, %%r0, 8; add.s32 %%r3, %%r3, %%r4; mov.u64 %%d1, %s; mad.wide.s32 %%d1, %%r3, %d, %%d1;
			%s st.global.u32 [%%b+4], %%r5; done:`, bytes, c.index, c.base, c.size, c.access))
		a := kerneltest.Upload(g, make([]byte, bytes))
		for _, direction := range []int32{1, -1} {
			b := kerneltest.Upload(g, []int32{direction, 0})
			want, got := g.Run(g.KernelOn(engine.Interpreter, text), 2*bytes, ir.WarpSize, a, b), g.Run(g.KernelOn(engine.Compiler, text), 2*bytes, ir.WarpSize, a, b)
			if !errors.Is(want, driver.ErrIllegalAddress) || fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s, direction %d:\ncompiled:    %v\ninterpreted: %v", name, direction, got, want)
			}
		}
	}
}

// Every step of every thread is mixed into one word, which therefore shows the whole schedule.
func TestEnginesAgreeOnTheSchedule(t *testing.T) {
	kerneltest.RequireCompiler(t)
	const mix = "ld.global.u32 %r5, [%a]; mad.lo.u32 %r5, %r5, 31, %t; st.global.u32 [%a], %r5;"
	text := kerneltest.Wrap("", `mov.u32 %r2, 0; outer: mad.lo.u32 %r3, %t, 23, %r2; inner: `+mix+`
		and.b32 %r4, %r3, 2; setp.eq.u32 %p1, %r4, 0; @%p1 bra skip; `+mix+` skip: ld.volatile.u32 %r6, [%b];
		sub.s32 %r3, %r3, 1; setp.gt.s32 %p1, %r3, 0; @%p1 bra inner;
		mov.u32 %r3, 2500; long: `+mix+` sub.s32 %r3, %r3, 1; setp.gt.s32 %p1, %r3, 0; @%p1 bra long;
		mov.u32 %r3, 40; passes: `+mix+` bar.sync 0; sub.s32 %r3, %r3, 1; setp.gt.s32 %p1, %r3, 0; @%p1 bra passes;
		add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 2; @%p1 bra outer;`)
	g, seen := kerneltest.NewGPU(t), map[uint32]bool{}
	kernels := []*simt.Kernel{g.KernelOn(engine.Interpreter, text), g.KernelOn(engine.Compiler, text)}
	for seed := range uint64(4) {
		var words [2]uint32
		for i, k := range kernels {
			a := kerneltest.Upload(g, []uint32{0})
			if err := g.Launch(k, simt.Launch{Grid: kerneltest.Along(1), Block: kerneltest.Along(96), Seed: seed}, a, kerneltest.Upload(g, []uint32{0})); err != nil {
				t.Fatal(err)
			}
			words[i] = kerneltest.Download[uint32](g, a, 1)[0]
		}
		if words[0] != words[1] || seen[words[0]] {
			t.Errorf("seed %d: the interpreter gives %#x and compiled code %#x, after %v", seed, words[0], words[1], seen)
		}
		seen[words[0]] = true
	}
}
