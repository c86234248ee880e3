package simt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
)

// testGPU is the least that a kernel needs around it. Its launches are strict
// unless lenient is set.
type testGPU struct {
	t        testing.TB
	lenient  bool
	patience time.Duration // after which a launch is canceled

	mu             sync.Mutex
	regions        []*check.Region
	output, errors bytes.Buffer
	warnings       []*check.Fault
}

func newTestGPU(t testing.TB) *testGPU { return &testGPU{t: t, patience: time.Minute} }

const fuzzPatience = 20 * time.Millisecond

func (g *testGPU) allocate(size, _ uint64) (*check.Region, error) {
	memory, err := unix.Mmap(-1, 0, int(size)+4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, err
	}
	g.t.Cleanup(func() { _ = unix.Munmap(memory) })
	r := &check.Region{Base: uint64(raw.AddressOf(memory)), Size: size, Name: "a test buffer"}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.regions = append(g.regions, r)
	return r, nil
}

func (g *testGPU) Find(address uint64) (*check.Region, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range g.regions {
		if address-r.Base < r.Size+r.Padding {
			return r, nil
		}
	}
	return nil, errors.New("not allocated")
}

func (g *testGPU) Malloc(size uint64) uint64 {
	r, err := g.allocate(size, 16)
	if err != nil {
		return 0
	}
	return r.Base
}

func (g *testGPU) Free(address uint64) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i, r := range g.regions {
		if r.Base == address {
			g.regions = append(g.regions[:i], g.regions[i+1:]...)
			return nil
		}
	}
	return errors.New("not allocated")
}

func (g *testGPU) load(text string) (*Module, error) {
	source, err := ptx.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	return Load(source, func(v *ptx.Variable) (*check.Region, error) { return g.allocate(max(v.Size, 1), v.Align) })
}

func (g *testGPU) kernel(text, name string) *Kernel { //nolint:unparam // It reads better with the name.
	g.t.Helper()
	m, err := g.load(text)
	if err != nil {
		g.t.Fatal(err)
	}
	k, ok := m.Kernel(name)
	if !ok {
		g.t.Fatalf("no kernel %s", name)
	}
	return k
}

// run launches a grid and blocks of one dimension.
func (g *testGPU) run(k *Kernel, grid, block int, args ...any) error {
	g.t.Helper()
	return g.launch(k, Launch{Grid: along(grid), Block: along(block)}, args...)
}

func along(x int) driver.Dim { return driver.Dim{X: uint32(x), Y: 1, Z: 1} }

// launch takes arguments of fixed size, and cancels a kernel that hangs.
func (g *testGPU) launch(k *Kernel, l Launch, args ...any) error {
	g.t.Helper()
	l.Args = make([]byte, k.ParamBytes)
	for i, arg := range args {
		if n, err := binary.Encode(l.Args[k.Params[i].Offset:], binary.LittleEndian, arg); err != nil || n != int(k.Params[i].Size) {
			g.t.Fatalf("argument %d is a %T, and its parameter has %d bytes", i, arg, k.Params[i].Size)
		}
	}
	l.Memory, l.Strict, l.Output, l.Errors = g, !g.lenient, &g.output, &g.errors
	l.Warn = func(f *check.Fault) { g.warnings = append(g.warnings, f) }
	if l.Cancel == nil {
		l.Cancel = new(atomic.Bool)
	}
	defer time.AfterFunc(g.patience, func() { l.Cancel.Store(true) }).Stop()
	return k.Run(&l)
}

// upload copies values to a new buffer, and returns its address.
func upload[T any](g *testGPU, values []T) uint64 {
	g.t.Helper()
	r, err := g.allocate(uint64(len(values))*uint64(unsafe.Sizeof(values[0])), 1)
	if err != nil {
		g.t.Fatal(err)
	}
	copy(unsafe.Slice(raw.At[T](raw.Address(r.Base)), len(values)), values)
	return r.Base
}

func download[T any](_ *testGPU, address uint64, n int) []T {
	return append([]T(nil), unsafe.Slice(raw.At[T](raw.Address(address)), n)...)
}
