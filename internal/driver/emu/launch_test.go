package emu

import (
	"runtime/debug"
	"slices"
	"testing"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
)

// The limits are those of compute capability 9.0 in the CUDA Programming Guide.
func TestLaunchLimits(t *testing.T) {
	m := newMachine(t, Options{})
	for _, c := range []struct {
		launch driver.Launch
		code   driver.Code
		phrase string
	}{
		{driver.Launch{Grid: line(1), Block: line(1025)}, driver.ErrInvalidValue, "1025"},
		{driver.Launch{Grid: line(1), Block: driver.Dim{X: 33, Y: 32, Z: 1}}, driver.ErrInvalidValue, "1056"},
		{driver.Launch{Grid: line(1), Block: driver.Dim{X: 1, Y: 1, Z: 65}}, driver.ErrInvalidValue, "65"},
		{driver.Launch{Grid: driver.Dim{X: 1, Y: 65536, Z: 1}, Block: line(1)}, driver.ErrInvalidValue, "65535"},
		{driver.Launch{Grid: line(0), Block: line(1)}, driver.ErrInvalidValue, "x size is 0"},
		{driver.Launch{Grid: line(1), Block: line(1), SharedBytes: 48<<10 + 1}, driver.ErrInvalidValue, "49153"},
		{driver.Launch{Grid: line(3), Block: line(1), Cluster: line(2)}, driver.ErrInvalidClusterSize, "divide"},
		{driver.Launch{Grid: line(9), Block: line(1), Cluster: line(9)}, driver.ErrInvalidClusterSize, "non-portable"},
		{driver.Launch{Grid: line(17), Block: line(1), Cluster: line(17)}, driver.ErrInvalidClusterSize, "16"},
		{driver.Launch{Grid: line(265), Block: line(1024), Cooperative: true}, driver.ErrCooperativeLaunchTooLarge, "264"},
	} {
		c.launch.Function = must(m.Function(m.module, "empty"))
		m.fails(m.Launch(&c.launch, 0), c.code, "kernel empty", c.phrase)
	}
	m.fails(m.Launch(m.config("add", 1, nil, 1), 0), driver.ErrInvalidValue, "20 bytes")
	m.fails(errorOf(m.Function(m.module, "absent")), driver.ErrNotFound, "absent")

	l := m.config("empty", 1, nil)
	l.Grid, l.Cluster, l.SharedBytes = line(16), line(16), 227<<10
	m.fails(m.SetFunctionAttribute(l.Function, driver.MaxDynamicSharedBytes, 227<<10+1), driver.ErrInvalidValue)
	m.ok(m.SetFunctionAttribute(l.Function, driver.MaxDynamicSharedBytes, 227<<10))
	m.ok(m.SetFunctionAttribute(l.Function, driver.NonPortableClusterSize, 1))
	m.ok(m.Launch(l, 0))
	m.ok(m.Synchronize())
}

func TestDirectivesNarrowTheLimits(t *testing.T) {
	m := newMachine(t, Options{})
	for directive, code := range map[string]driver.Code{".maxntid 8, 8": driver.ErrLaunchOutOfResources, ".reqnctapercluster 2": driver.ErrInvalidClusterSize} {
		module := must(m.LoadModule([]byte(".version 8.0\n.target sm_90\n.address_size 64\n.entry k() "+directive+" { ret; }"), -1))
		m.fails(m.Launch(&driver.Launch{Function: must(m.Function(module, "k")), Grid: line(3), Block: line(65)}, 0), code)
	}
}

func TestArgumentsAreCopiedAtLaunch(t *testing.T) {
	m := newMachine(t, Options{})
	p, value, step := m.zeros(driver.DeviceMemory, 1), uint32(5), uint32(1)
	l := m.config("store", 1, nil)
	pointers := []unsafe.Pointer{unsafe.Pointer(&p), unsafe.Pointer(&value), unsafe.Pointer(&step)}
	l.Params = unsafe.Pointer(&pointers[0])
	release := m.hold(0)
	m.ok(m.Launch(l, 0))
	value, pointers[2] = 6, nil
	m.fails(m.Launch(l, 0), driver.ErrInvalidValue, "argument 3")
	release()
	m.ok(m.Synchronize())
	m.expect(p, 5)
}

func TestDeviceHeap(t *testing.T) {
	m := newMachine(t, Options{})
	p := m.zeros(driver.DeviceMemory, 1)
	for bytes, succeeds := range map[uint32]uint32{defaultHeapBytes: 1, defaultHeapBytes + 1: 0} {
		for range 2 {
			m.ok(m.Launch(m.config("allocate", 1, []driver.Ptr{p}, bytes), 0))
			m.ok(m.Synchronize())
			m.expect(p, succeeds)
		}
	}
}

func TestLaunchAndSynchronizeDoNotAllocate(t *testing.T) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector makes sync.Pool drop workers")
	}
	m := newMachine(t, Options{})
	p, s := m.zeros(driver.DeviceMemory, 32), m.newStream()
	for _, l := range []*driver.Launch{m.config("empty", 1, nil), m.config("add", 32, []driver.Ptr{p, p}, 1)} {
		allocations := testing.AllocsPerRun(1000, func() {
			m.ok(m.Launch(l, s))
			m.ok(m.SynchronizeStream(s))
		})
		if allocations != 0 {
			t.Errorf("%v allocations", allocations)
		}
	}
}

func BenchmarkEmptyLaunchAndSynchronize(b *testing.B) {
	m := newMachine(b, Options{})
	l, s := m.config("empty", 1, nil), m.newStream()
	b.ReportAllocs()
	for b.Loop() {
		m.ok(m.Launch(l, s))
		m.ok(m.SynchronizeStream(s))
	}
}

func BenchmarkAllocateAndFree(b *testing.B) {
	m := newMachine(b, Options{})
	b.ReportAllocs()
	for b.Loop() {
		m.ok(m.Free(driver.DeviceMemory, must(m.Alloc(driver.DeviceMemory, 1024))))
	}
}
