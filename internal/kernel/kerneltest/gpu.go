// Package kerneltest loads and launches PTX for the tests of the packages under internal/kernel.
// It stands in for the driver, with the least that a kernel needs around it.
package kerneltest

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/engine"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

// GPU is a kernel's memory, and collects what it prints. Its launches are strict unless Lenient is set.
type GPU struct {
	T        testing.TB
	Lenient  bool
	Patience time.Duration // after which a launch is canceled

	mu             sync.Mutex
	regions        []*check.Region
	Output, Errors bytes.Buffer
	Warnings       []*check.Fault
}

// NewGPU returns one whose memory lasts until the test ends.
func NewGPU(t testing.TB) *GPU { return &GPU{T: t, Patience: time.Minute} }

// Allocate returns a new region that starts on a page.
func (g *GPU) Allocate(size, _ uint64) (*check.Region, error) {
	memory, err := unix.Mmap(-1, 0, int(size)+4096, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, err
	}
	g.T.Cleanup(func() { _ = unix.Munmap(memory) })
	r := &check.Region{Base: uint64(raw.AddressOf(memory)), Size: size, Name: "a test buffer"}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.regions = append(g.regions, r)
	return r, nil
}

// Find implements [access.Memory].
func (g *GPU) Find(address uint64) (*check.Region, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, r := range g.regions {
		if address-r.Base < r.Size+r.Padding {
			return r, nil
		}
	}
	return nil, errors.New("not allocated")
}

// Malloc implements [access.Memory].
func (g *GPU) Malloc(size uint64) uint64 {
	r, err := g.Allocate(size, 16)
	if err != nil {
		return 0
	}
	return r.Base
}

// Free implements [access.Memory].
func (g *GPU) Free(address uint64) error {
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

// Load parses and loads a module.
func (g *GPU) Load(text string) (*kernel.Module, error) {
	source, err := ptx.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	return kernel.Load(source, func(v *ptx.Variable) (*check.Region, error) { return g.Allocate(max(v.Size, 1), v.Align) }, nil)
}

// Kernel loads a module and returns one of its kernels, or fails the test.
func (g *GPU) Kernel(text, name string) *simt.Kernel {
	g.T.Helper()
	m, err := g.Load(text)
	if err != nil {
		g.T.Fatal(err)
	}
	k, ok := m.Kernel(name)
	if !ok {
		g.T.Fatalf("no kernel %s", name)
	}
	return k
}

// Run launches a grid and blocks of one dimension.
func (g *GPU) Run(k *simt.Kernel, grid, block int, args ...any) error {
	g.T.Helper()
	return g.Launch(k, simt.Launch{Grid: Along(grid), Block: Along(block)}, args...)
}

// Along returns an extent of one dimension.
func Along(x int) driver.Dim { return driver.Dim{X: uint32(x), Y: 1, Z: 1} }

// Launch runs a kernel. It takes arguments of fixed size, and cancels a kernel that hangs.
func (g *GPU) Launch(k *simt.Kernel, l simt.Launch, args ...any) error {
	g.T.Helper()
	l.Args = make([]byte, k.ParamBytes)
	for i, arg := range args {
		if n, err := binary.Encode(l.Args[k.Params[i].Offset:], binary.LittleEndian, arg); err != nil || n != int(k.Params[i].Size) {
			g.T.Fatalf("argument %d is a %T, and its parameter has %d bytes", i, arg, k.Params[i].Size)
		}
	}
	l.Memory, l.Strict, l.Output, l.Errors = g, !g.Lenient, &g.Output, &g.Errors
	l.Warn = func(f *check.Fault) { g.Warnings = append(g.Warnings, f) }
	if l.Cancel == nil {
		l.Cancel = new(atomic.Bool)
	}
	defer time.AfterFunc(g.Patience, func() { l.Cancel.Store(true) }).Stop()
	return k.Run(&l)
}

// Upload copies values to a new buffer, and returns its address.
func Upload[T any](g *GPU, values []T) uint64 {
	g.T.Helper()
	r, err := g.Allocate(uint64(len(values))*uint64(unsafe.Sizeof(values[0])), 1)
	if err != nil {
		g.T.Fatal(err)
	}
	copy(unsafe.Slice(raw.At[T](raw.Address(r.Base)), len(values)), values)
	return r.Base
}

// Download returns a copy of n values at an address.
func Download[T any](_ *GPU, address uint64, n int) []T {
	return append([]T(nil), unsafe.Slice(raw.At[T](raw.Address(address)), n)...)
}

// RequireCompiler skips a test, or in CI fails it, if there is no LLVM.
func RequireCompiler(t testing.TB) {
	if _, err := engine.FindCompiler(); err != nil && runtime.GOARCH != "amd64" {
		t.Skip(err)
	} else if err != nil {
		testenv.Missing(t, "%v", err)
	}
}

// KernelOn loads a kernel k for one engine.
func (g *GPU) KernelOn(choice engine.Choice, text string) *simt.Kernel {
	g.T.Helper()
	k := g.Kernel(text, "k")
	k.Policy.Choice = choice
	return k
}

// WasCompiled fails the test unless the kernel has had compiled code.
func WasCompiled(t testing.TB, k *simt.Kernel) {
	t.Helper()
	if !k.HasCode() {
		t.Error("the kernel was not compiled")
	}
}

// Thorough is the flag that widens the comparisons of the two engines.
var Thorough = flag.Int("thorough", 0, "compare the engines on every primitive, and on this many random kernels")

// ExpectWords fails the test unless some words are at an address.
func ExpectWords(g *GPU, address uint64, want ...uint32) {
	g.T.Helper()
	if got := Download[uint32](g, address, len(want)); !slices.Equal(got, want) {
		g.T.Errorf("got %d, want %d", got, want)
	}
}
