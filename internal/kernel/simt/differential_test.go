package simt

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/engine"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

// requireCompiler skips a test, or in CI fails it, if there is no LLVM.
func requireCompiler(t testing.TB) {
	if _, err := engine.FindCompiler(); err != nil && runtime.GOARCH != "amd64" {
		t.Skip(err)
	} else if err != nil {
		testenv.Missing(t, "%v", err)
	}
}

// kernelOn loads a kernel k for one engine.
func (g *testGPU) kernelOn(choice engine.Choice, text string) *Kernel {
	g.t.Helper()
	k := g.kernel(text, "k")
	k.policy.Choice = choice
	return k
}

// wasCompiled fails the test unless the kernel has had compiled code.
func wasCompiled(t testing.TB, k *Kernel) {
	t.Helper()
	if k.variants[0].Code() == nil {
		t.Error("the kernel was not compiled")
	}
}

// primitiveKernel runs many statements on a thread's four 64-bit operands, and stores 8
// bytes for each. If the operands are those of the block, compiled code keeps them as scalars.
func primitiveKernel(spellings []*spelling, index string) string {
	var text strings.Builder
	text.WriteString(spellingHeader + ".entry k(.param .u64 in, .param .u64 out) {\n" + spellingRegisters + ".reg .b64 from, to;\n")
	fmt.Fprintf(&text, `ld.param.u64 from, [in]; ld.param.u64 to, [out]; mov.u32 r7, %%tid.x; mov.u32 r8, %%ctaid.x; mad.lo.u32 r7, r8, 32, r7;
		mad.wide.u32 to, r7, 8, to; mad.wide.u32 from, %s, 8, from; add.cc.u32 r6, r8, -7;`, index)
	for i, s := range spellings {
		for j, t := range s.operands[1:] {
			switch place := fmt.Sprintf("[from+%d]", 8*primitiveThreads*(4*i+j)); t {
			case ptx.Pred:
				fmt.Fprintf(&text, "ld.global.nc.u32 r6, %s; setp.lt.s32 p%d, r6, 0;", place, j+1)
			default:
				fmt.Fprintf(&text, "ld.global.nc.b%d %s, %s;", ir.Bits(t), registerFor(t, j+1), place)
			}
		}
		t := s.operands[0]
		if text.WriteString(s.statement()); t == ptx.Pred {
			text.WriteString("selp.u16 h0, 1, 0, p0;")
			t = ptx.U16
		}
		fmt.Fprintf(&text, "st.global.b%d [to+%d], %s;\n", ir.Bits(t), 8*primitiveThreads*i, registerFor(t, 0))
	}
	return text.String() + "}"
}

const primitiveThreads = 64 * ir.WarpSize

// compiledSpellings returns instructions that between them have every kind of primitive.
// Unless all is set, it leaves out most of the many conversions and comparisons.
func compiledSpellings(all bool) (chosen []*spelling) {
	seen := map[ir.Kind]bool{}
	for i, s := range allSpellings() {
		if s.opcode[0] == 'v' || !all && (s.opcode == "cvt" || s.opcode == "setp" || s.opcode == "set") && i%13 != 0 {
			continue
		}
		m, err := new(testGPU).load(spellingHeader + ".entry k() {\n" + spellingRegisters + s.statement() + "}")
		if err != nil {
			continue
		}
		before := len(seen)
		for _, in := range m.functions[0].code {
			seen[in.op.Kind] = true
		}
		if len(seen) > before {
			chosen = append(chosen, s)
		}
	}
	return chosen
}

var thorough = flag.Int("thorough", 0, "compare the engines on every primitive, and on this many random kernels")

func TestEnginesAgreeOnPrimitives(t *testing.T) {
	requireCompiler(t)
	for spellings := range slices.Chunk(compiledSpellings(*thorough > 0), 128) {
		t.Run(spellings[0].name, func(t *testing.T) {
			t.Parallel()
			g, random := newTestGPU(t), rand.New(rand.NewPCG(5, 6))
			operands := make([]uint64, 4*len(spellings)*primitiveThreads)
			for i := range operands {
				if s, j := spellings[i/primitiveThreads/4], i/primitiveThreads%4+1; j < len(s.operands) {
					operands[i] = randomOperand(random, s.operands[j])
				}
			}
			in := upload(g, operands)
			for _, index := range []string{"r7", "r8"} {
				var results [2][]uint64
				for i, choice := range []engine.Choice{engine.Interpreter, engine.Compiler} {
					out := upload(g, make([]uint64, len(spellings)*primitiveThreads))
					if err := g.run(g.kernelOn(choice, primitiveKernel(spellings, index)), primitiveThreads/ir.WarpSize, ir.WarpSize, in, out); err != nil {
						t.Fatal(err)
					}
					results[i] = download[uint64](g, out, len(spellings)*primitiveThreads)
				}
				for i := 0; i < len(results[0]); i++ {
					s, thread, want, got := spellings[i/primitiveThreads], i%primitiveThreads, results[0][i], results[1][i]
					if index == "r8" {
						thread /= ir.WarpSize
					}
					x, nans := [4]uint64{}, 0
					for j := range x {
						x[j] = operands[(i/primitiveThreads*4+j)*primitiveThreads+thread]
						nans += int(oneIf(math.IsNaN(math.Float64frombits(x[j]))))
					}
					// Which of several f64 NaNs comes through is the processor's choice.
					if bothNaN := math.IsNaN(math.Float64frombits(got)) && math.IsNaN(math.Float64frombits(want)); got != want && (!bothNaN || nans == 0 || len(s.operands) < 3) {
						t.Errorf("%s on %#x by %s: compiled code gives %#x, and the interpreter %#x", s.name, x, index, got, want)
						i += primitiveThreads - 1 - i%primitiveThreads
					}
				}
			}
		})
	}
}

// outcome is all that can be seen of a launch.
type outcome struct {
	Memory                 [][]byte
	Error                  string
	Warnings               []string
	Reads, Writes, Updates []check.Range
}

// observe launches a kernel on buffers that start with given contents. The last has yet to be written.
func observe(g *testGPU, k *Kernel, l Launch, buffers []uint64, contents []byte) (o outcome) {
	for i, address := range buffers {
		copy(raw.Address(address).Bytes(uint64(len(contents))), contents)
		if r, _ := g.Find(address); i == len(buffers)-1 {
			*r = check.Region{Base: r.Base, Size: r.Size, Name: r.Name}
			r.TrackInitialization()
			r.MarkWritten(address, uint64(len(contents))/8)
		}
	}
	var f access.Footprint
	g.warnings, l.Footprint = nil, &f
	if err := g.launch(k, l, buffers[0], buffers[1]); err != nil {
		o.Error = err.Error()
	}
	for _, address := range buffers {
		o.Memory = append(o.Memory, download[byte](g, address, len(contents)))
	}
	for _, w := range g.warnings {
		o.Warnings = append(o.Warnings, w.Text())
	}
	o.Reads, o.Writes, o.Updates = f.Reads, f.Writes, f.Updates
	return o
}

func TestEnginesAgreeOnRandomKernels(t *testing.T) {
	requireCompiler(t)
	compiler, _ := engine.FindCompiler()
	compareOnRandomKernels(t, 0, max(*thorough, 16), compiler.Path)
}

// The kernels race freely, on one core, so their results show the schedule too.
func compareOnRandomKernels(t *testing.T, first uint64, n int, llc string) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer func(budget int) { watchedAccesses = budget }(watchedAccesses)
	watchedAccesses = 0
	for seed := first; seed < first+uint64(n); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g, random := newTestGPU(t), rand.New(rand.NewPCG(seed, 7))
			g.lenient = true
			text, block := randomKernel(random)
			contents := make([]byte, randomBufferBytes)
			for i := range contents {
				contents[i] = byte(random.Uint32())
			}
			buffers := []uint64{upload(g, contents), upload(g, contents)}
			interpreted, compiled := g.kernelOn(engine.Interpreter, text), withCompiler(g.kernelOn(engine.Compiler, text), llc)
			for _, schedule := range []uint64{0, 1 + seed, 0} {
				l := Launch{Grid: driver.Dim{X: 7, Y: 3, Z: 1}, Block: block, Seed: schedule}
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
			wasCompiled(t, compiled)
		})
	}
}

// Each kernel moves its accesses along by one element in each block, in a direction that the
// first word of b gives, until a lane leaves its memory.
func TestEnginesAgreeAtTheBounds(t *testing.T) {
	requireCompiler(t)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	defer func(budget int) { watchedAccesses = budget }(watchedAccesses)
	watchedAccesses = 0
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
		g := newTestGPU(t)
		g.lenient = true
		text := wrap(fmt.Sprintf(".shared .align 16 .b8 s[%d];", bytes), fmt.Sprintf(`.local .align 16 .b8 l[%d]; ld.global.u32 %%r2, [%%b]; mov.u32 %%r5, 0;
			%s mad.lo.s32 %%r4, %%r2, %%r0, 8; add.s32 %%r3, %%r3, %%r4; mov.u64 %%d1, %s; mad.wide.s32 %%d1, %%r3, %d, %%d1;
			%s st.global.u32 [%%b+4], %%r5; done:`, bytes, c.index, c.base, c.size, c.access))
		a := upload(g, make([]byte, bytes))
		for _, direction := range []int32{1, -1} {
			b := upload(g, []int32{direction, 0})
			want, got := g.run(g.kernelOn(engine.Interpreter, text), 2*bytes, ir.WarpSize, a, b), g.run(g.kernelOn(engine.Compiler, text), 2*bytes, ir.WarpSize, a, b)
			if !errors.Is(want, driver.ErrIllegalAddress) || fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s, direction %d:\ncompiled:    %v\ninterpreted: %v", name, direction, got, want)
			}
		}
	}
}

// Every step of every thread is mixed into one word, which therefore shows the whole schedule.
func TestEnginesAgreeOnTheSchedule(t *testing.T) {
	requireCompiler(t)
	const mix = "ld.global.u32 %r5, [%a]; mad.lo.u32 %r5, %r5, 31, %t; st.global.u32 [%a], %r5;"
	text := wrap("", `mov.u32 %r2, 0; outer: mad.lo.u32 %r3, %t, 23, %r2; inner: `+mix+`
		and.b32 %r4, %r3, 2; setp.eq.u32 %p1, %r4, 0; @%p1 bra skip; `+mix+` skip: ld.volatile.u32 %r6, [%b];
		sub.s32 %r3, %r3, 1; setp.gt.s32 %p1, %r3, 0; @%p1 bra inner;
		mov.u32 %r3, 2500; long: `+mix+` sub.s32 %r3, %r3, 1; setp.gt.s32 %p1, %r3, 0; @%p1 bra long;
		mov.u32 %r3, 40; passes: `+mix+` bar.sync 0; sub.s32 %r3, %r3, 1; setp.gt.s32 %p1, %r3, 0; @%p1 bra passes;
		add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 2; @%p1 bra outer;`)
	g, seen := newTestGPU(t), map[uint32]bool{}
	kernels := []*Kernel{g.kernelOn(engine.Interpreter, text), g.kernelOn(engine.Compiler, text)}
	for seed := range uint64(4) {
		var words [2]uint32
		for i, k := range kernels {
			a := upload(g, []uint32{0})
			if err := g.launch(k, Launch{Grid: along(1), Block: along(96), Seed: seed}, a, upload(g, []uint32{0})); err != nil {
				t.Fatal(err)
			}
			words[i] = download[uint32](g, a, 1)[0]
		}
		if words[0] != words[1] || seen[words[0]] {
			t.Errorf("seed %d: the interpreter gives %#x and compiled code %#x, after %v", seed, words[0], words[1], seen)
		}
		seen[words[0]] = true
	}
}
