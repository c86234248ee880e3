package suite

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/cuasync/cuasync/cuda"
)

var launchBehaviours = []Behaviour{
	{"Saxpy", saxpy},
	{"ArgumentsOfEverySize", argumentsOfEverySize},
	{"ArgumentsAreCopied", argumentsAreCopied},
	{"ManyArguments", manyArguments},
	{"WrongArguments", wrongArguments},
	{"Shapes", shapes},
	{"WrongShapes", wrongShapes},
	{"LargeSharedMemory", largeSharedMemory},
	{"Clusters", clusters},
	{"Cooperative", cooperative},
	{"Globals", globals},
	{"BadModules", badModules},
	{"ModuleAsSavedOnWindows", moduleAsSavedOnWindows},
	{"ClosedModuleOutlivesItsWork", closedModuleOutlivesItsWork},
	{"LaunchCost", launchCost},
	{"ManyGoroutines", manyGoroutines},
}

func saxpy(r *rig) {
	const n = 10_001
	x, y, want := make([]float32, n), make([]float32, n), make([]float32, n)
	for i := range x {
		x[i], y[i] = float32(i), float32(n-i)
		want[i] = float32(3*i + n - i)
	}
	dx, dy := upload(r, x...), upload(r, y...)
	r.ok(r.s.Launch(r.kernels["saxpy"], cuda.Cover(n, 256), cuda.Scalar(int32(n)), cuda.Scalar(float32(3)), dx.Arg(), dy.Arg()))
	expect(r, r.s, dy, want...)
}

type record struct {
	Tag    uint8
	Weight float64
	Data   [100]uint32
}

func argumentsOfEverySize(r *rig) {
	if got, want := r.kernels["echo"].ParamSizes(), []int{1, 8, 2, 416, 4, 8}; !slices.Equal(got, want) {
		r.Fatalf("parameters of %v bytes, want %v", got, want)
	}
	out := try(cuda.Alloc[uint64](r.s, 7)).must(r)
	s := record{Tag: 7, Weight: -2.5, Data: [100]uint32{99: 0xabcdef01}}
	r.ok(r.s.Launch(r.kernels["echo"], oneThread,
		cuda.Scalar(int8(-1)), out.Arg(), cuda.Scalar(int16(-2)), cuda.Struct(&s), cuda.Scalar(int32(-3)), cuda.Scalar(0.1)))
	s = record{}
	expect(r, r.s, out, 0xff, 0xfffe, 7, math.Float64bits(-2.5), 0xabcdef01, 0xfffffffd, math.Float64bits(0.1))
}

func argumentsAreCopied(r *rig) {
	b, g := upload[uint32](r, 0), r.newGate()
	g.shut(r.s)
	var digit [1]uint32
	for digit[0] = 1; digit[0] <= 5; digit[0]++ {
		r.ok(r.s.Launch(r.kernels["append"], oneThread, b.Arg(), cuda.Struct(&digit)))
	}
	g.open()
	expect(r, r.s, b, 12345)
}

func manyArguments(r *rig) {
	for _, n := range []int{14, 15, 200} {
		var params, body strings.Builder
		out := try(cuda.Alloc[uint64](r.s, n)).must(r)
		args, want := []cuda.Arg{out.Arg()}, []uint64{}
		for i := range n {
			fmt.Fprintf(&params, ", .param .u64 p%d", i)
			fmt.Fprintf(&body, "ld.param.u64 %%v, [p%d]; st.u64 [%%out+%d], %%v;\n", i, 8*i)
			want = append(want, uint64(i+1)*0x0101010101010101)
			args = append(args, cuda.Scalar(want[i]))
		}
		k := r.compile(fmt.Sprintf("k(.param .u64 out%s) { .reg .b64 %%out, %%v; ld.param.u64 %%out, [out];\n%s ret; }", &params, &body))
		r.ok(r.s.Launch(k, oneThread, args...))
		expect(r, r.s, out, want...)
	}
}

const preamble = ".version 7.0\n.target sm_70\n.address_size 64\n"

// compile loads a kernel named k from what follows ".entry".
func (r *rig) compile(entry string) *cuda.Kernel {
	r.Helper()
	m := try(r.device.LoadModule([]byte(preamble + ".visible .entry " + entry))).must(r)
	return try(m.Kernel("k")).must(r)
}

func wrongArguments(r *rig) {
	b, k := upload[uint32](r, 0), r.kernels["append"]
	r.fails(r.s.Launch(k, oneThread, b.Arg()), cuda.ErrInvalidValue, "append", "2 arguments, not 1")
	r.fails(r.s.Launch(k, oneThread, b.Arg(), cuda.Scalar(5)), cuda.ErrInvalidValue, "append", "argument 1", "8 bytes", "has 4")
	r.fails(r.s.Launch(k, oneThread, cuda.Scalar(uint32(5)), b.Arg()), cuda.ErrInvalidValue, "argument 0")
	r.fails(r.s.Launch(k, oneThread, b.Arg(), cuda.Arg{}), cuda.ErrInvalidValue, "argument 1")
	r.fails(r.s.Launch(k, oneThread, b.Arg(), cuda.Struct[uint32](nil)), cuda.ErrInvalidValue, "nil")
	r.fails(r.s.Launch(k, oneThread, cuda.Struct(&struct{ p *int }{}), cuda.Scalar(uint32(5))), cuda.ErrInvalidValue, "Go pointers")
	r.fails(r.s.Launch(nil, oneThread), cuda.ErrInvalidValue, "nil")
	r.ok(r.appendDigit(r.s, b, 4))
	expect(r, r.s, b, 4)
}

func shapes(r *rig) {
	out := try(cuda.Alloc[uint32](r.s, 6)).must(r)
	r.ok(r.s.Launch(r.kernels["shape"], cuda.Config{Grid: cuda.Dim{X: 2, Y: 3, Z: 4}, Block: cuda.Dim{X: 5, Y: 6, Z: 7}}, out.Arg()))
	expect(r, r.s, out, 2, 3, 4, 5, 6, 7)
	r.ok(r.s.Launch(r.kernels["shape"], cuda.Cover(65, 32), out.Arg()))
	expect(r, r.s, out, 3, 1, 1, 32, 1, 1)
}

func wrongShapes(r *rig) {
	out, one := try(cuda.Alloc[uint32](r.s, 6)).must(r), cuda.Dim{X: 1}
	launch := func(c cuda.Config) error { return r.s.Launch(r.kernels["shape"], c, out.Arg()) }
	r.fails(launch(cuda.Cover(2048, 2048)), cuda.ErrInvalidValue, "shape", "2048", "1024")
	r.fails(launch(cuda.Config{Grid: one, Block: cuda.Dim{X: 64, Y: 64}}), cuda.ErrInvalidValue, "shape", "1024")
	r.fails(launch(cuda.Config{Grid: cuda.Dim{X: 1, Y: 65536}, Block: one}), cuda.ErrInvalidValue, "shape", "65535")
	r.fails(launch(cuda.Config{Grid: one, Block: one, SharedBytes: 1 << 20}), cuda.ErrInvalidValue, "shape", "1048576")
	for _, c := range []cuda.Config{{}, cuda.Cover(0, 32), cuda.Cover(-1, 32), cuda.Cover(5, 0), cuda.Cover(1<<32+1, 1)} {
		r.fails(launch(c), cuda.ErrInvalidValue, "shape")
	}
	r.ok(launch(oneThread))
	expect(r, r.s, out, 1, 1, 1, 1, 1, 1)
}

func largeSharedMemory(r *rig) {
	out, c := try(cuda.Alloc[uint32](r.s, 1)).must(r), oneThread
	for _, bytes := range []uint32{16, uint32(r.device.Info().MaxSharedBytes), 50 << 10} {
		c.SharedBytes = bytes
		r.ok(r.s.Launch(r.kernels["stage"], c, out.Arg(), cuda.Scalar(bytes-4)))
		expect(r, r.s, out, bytes-4)
	}
}

func clusters(r *rig) {
	k := r.hopperKernel("ranks")
	out, c := try(cuda.Alloc[uint32](r.s, 8)).must(r), cuda.Cover(8, 1)
	c.Cluster.X = 4
	r.ok(r.s.Launch(k, c, out.Arg()))
	expect(r, r.s, out, 0, 1, 2, 3, 0, 1, 2, 3)
	c.Cluster.X = 3
	r.fails(r.s.Launch(k, c, out.Arg()), cuda.ErrInvalidClusterSize, "ranks")
}

// Each block waits until all have arrived, so all must be resident at once.
func cooperative(r *rig) {
	k := r.compile(`k(.param .u64 p) {
		.reg .b64 %p; .reg .b32 %seen, %all; .reg .pred %few;
		ld.param.u64 %p, [p];
		mov.u32 %all, %nctaid.x;
		red.add.u32 [%p], 1;
	again:
		ld.volatile.u32 %seen, [%p];
		setp.lt.u32 %few, %seen, %all;
		@%few bra again;
		ret;
	}`)
	arrived, c := upload[uint32](r, 0), cuda.Cover(8, 1)
	c.Cooperative = true
	r.ok(r.s.Launch(k, c, arrived.Arg()))
	expect(r, r.s, arrived, 8)
	c.Grid.X = 1 << 20
	r.fails(r.s.Launch(k, c, arrived.Arg()), cuda.ErrCooperativeLaunchTooLarge)
}

func globals(r *rig) {
	counter := try(cuda.Global[uint32](r.module, "counter")).must(r)
	expect(r, r.s, counter, 40)
	r.ok(try(cuda.Global[float32](r.module, "weights")).must(r).Write(r.s, []float32{9, 9, 9, 2}))
	r.ok(r.s.Launch(r.kernels["count"], oneThread))
	expect(r, r.s, counter, 42)

	r.fails(try(cuda.Global[uint32](r.module, "absent")).err, cuda.ErrNotFound, "absent")
	r.fails(try(cuda.Global[uint64](r.module, "counter")).err, cuda.ErrInvalidValue, "counter", "4 bytes")
	r.fails(counter.Free(), cuda.ErrInvalidValue)
	r.ok(r.module.Close())
	r.fails(counter.Fill(r.s, 0), cuda.ErrClosed)
}

func badModules(r *rig) {
	r.fails(try(r.device.LoadModule([]byte(preamble+".visible .entry k()\n{\n\tfrobnicate.u32;\n}\n"))).err, cuda.ErrInvalidPTX, "6")
	r.fails(try(r.device.LoadModule([]byte(".version 99.0\n.target sm_70\n.address_size 64\n"))).err, cuda.ErrUnsupportedPTXVersion)
	if _, err := r.device.LoadModule(nil); err == nil {
		r.Error("an empty image was loaded")
	}
	r.fails(try(r.module.Kernel("absent")).err, cuda.ErrNotFound, "absent")
	r.fails(try(r.module.Kernel("saxpy\x00")).err, cuda.ErrNotFound)
	r.ok(r.device.Err())
}

func moduleAsSavedOnWindows(r *rig) {
	image := slices.Concat([]byte("\ufeff// größer → 更大\r\n"), bytes.ReplaceAll(kernelsPTX, []byte("\n"), []byte("\r\n")))
	m := try(r.device.LoadModule(image)).must(r)
	clear(image)
	b := upload[uint32](r, 4)
	r.ok(r.s.Launch(try(m.Kernel("append")).must(r), oneThread, b.Arg(), cuda.Scalar(uint32(2))))
	expect(r, r.s, b, 42)
}

func closedModuleOutlivesItsWork(r *rig) {
	b, g := upload[uint32](r, 0), r.newGate()
	g.shut(r.s)
	r.ok(r.appendDigit(r.s, b, 7))
	r.ok(r.module.Close())
	r.ok(r.module.Close())
	r.fails(r.appendDigit(r.s, b, 8), cuda.ErrClosed, "append")
	r.fails(try(r.module.Kernel("append")).err, cuda.ErrClosed)
	g.open()
	expect(r, r.s, b, 7)
}

func launchCost(r *rig) {
	if r.runtime.Backend() != cuda.NVIDIA || os.Getenv("CUASYNC_TRACE") != "" {
		r.Skip("the emulator's or the trace's own work would be counted")
	}
	b, out, s := upload[float32](r, 1), upload(r, make([]uint64, 7)...), r.s
	saxpy, echo := r.kernels["saxpy"], r.kernels["echo"]
	fourArguments := func() error {
		return s.Launch(saxpy, oneThread, cuda.Scalar(int32(1)), cuda.Scalar(float32(0)), b.Arg(), b.Arg())
	}
	largeStruct := func() error {
		var onStack record
		return s.Launch(echo, oneThread, cuda.Scalar(true), out.Arg(), cuda.Scalar(int16(0)), cuda.Struct(&onStack), one, cuda.Scalar(0.0))
	}
	const runs = 100
	for _, pair := range [][2]func() error{{fourArguments, fourArguments}, {fourArguments, largeStruct}} {
		var err error
		both := func() { err = cmp.Or(err, pair[0](), pair[1]()) }
		both()
		before := runtime.NumCgoCall()
		allocations := testing.AllocsPerRun(runs-1, both)
		if calls := runtime.NumCgoCall() - before; allocations != 0 || calls != 2*runs || err != nil {
			r.Errorf("%d launches made %d cgo calls, and %v allocations a pair; error %v", 2*runs, calls, allocations, err)
		}
	}
}

func manyGoroutines(r *rig) {
	const goroutines, launches = 16, 50
	total := upload[uint32](r, 0)
	var group errgroup.Group
	for range goroutines {
		group.Go(func() error {
			own := r.device.NewStream()
			defer own.Close()
			for i := range launches {
				s := []*cuda.Stream{r.s, own}[i%2]
				if err := s.Launch(r.kernels["add"], cuda.Cover(32, 32), total.Arg(), cuda.Scalar(uint32(1))); err != nil {
					return err
				}
			}
			return r.s.After(own.Record())
		})
	}
	r.ok(group.Wait())
	expect(r, r.s, total, goroutines*launches*32)
}
