package device

import (
	"fmt"
	"testing"

	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// These tests are of package module as streams use it.

func TestOptInsAreMadeOnceAndOnlyIfNeeded(t *testing.T) {
	r := newRig(t, emu.Options{})
	s, unit := r.NewStream(), dim(1, 1, 1)
	optIns := func(c module.Shape) uint64 {
		return r.calls(func() { r.ok(s.Launch(r.kernel("bounded"), &c, nil)) })["SetFunctionAttribute"]
	}
	expect(t, "48 KiB in all", optIns(module.Shape{Grid: unit, Block: unit, SharedBytes: 47 << 10}), 0)
	expect(t, "one byte more", optIns(module.Shape{Grid: unit, Block: unit, SharedBytes: 47<<10 + 1}), 1)
	expect(t, "227 KiB in all", optIns(module.Shape{Grid: unit, Block: unit, SharedBytes: 226 << 10}), 0)
	expect(t, "a cluster of 8", optIns(module.Shape{Grid: dim(16, 1, 1), Block: unit, Cluster: dim(8, 1, 1)}), 0)
	expect(t, "a cluster of 16", optIns(module.Shape{Grid: dim(16, 1, 1), Block: unit, Cluster: dim(16, 1, 1)}), 1)
	expect(t, "and again", optIns(module.Shape{Grid: dim(16, 1, 1), Block: unit, Cluster: dim(16, 1, 1)}), 0)
	r.sync(s)
}

func TestModuleCache(t *testing.T) {
	r := newRig(t, emu.Options{})
	_, err := r.module.Kernel("absent")
	r.fails(err, driver.ErrNotFound, `"absent"`, "add, add_float, append")
	_, err = r.Modules().Load([]byte(".version 8.0\n.target sm_90\n.address_size 64\n.entry broken() { frobnicate; }"), -1)
	r.fails(err, driver.ErrInvalidPTX, "broken", "frobnicate")
	_, err = r.Modules().Load(kernelsPTX, 5)
	r.fails(err, driver.ErrInvalidValue, "level is 5", "0 to 4")

	s, open := r.gated()
	w := r.word()
	const idleModules = 64
	const modules = 2 * idleModules
	for i := range modules {
		m := must(r.Modules().Load(fmt.Appendf(nil, "// %d\n%s", i, kernelsPTX), -1))
		k := must(m.Kernel("add"))
		r.ok(s.Launch(k, &one, pack(w.ptr(), 1)), m.Close(), m.Close())
		r.fails(s.Launch(k, &one, pack(w.ptr(), 1)), health.ErrClosed)
	}
	expect(t, "modules while their kernels are queued", r.emu.Stats().Modules, 1+modules)
	open()
	r.eventually("old modules are unloaded", func() bool { return r.emu.Stats().Modules == 1+idleModules })
	expect(t, "launches", w.Load(), modules)
}

func TestKernelsAreLoadedWithTheirModuleOnAGPU(t *testing.T) {
	r := newGPURig(t)
	expect(t, "driver calls of a first lookup", len(r.calls(func() { r.kernel("gate") })), 0)
}

func TestModulesDoNotShareVariables(t *testing.T) {
	r := newRig(t, emu.Options{})
	text := fmt.Appendf(nil, "%s\n.global .u32 counter = 5;\n", kernelsPTX)
	s, w := r.NewStream(), r.word()
	for i := range 4 {
		m := must(r.Modules().Load(text, -1))
		counter, _, err := m.Global("counter")
		r.ok(err)
		r.launch(s, "append", counter, 1)
		r.launch(s, "move", w.ptr(), counter)
		r.sync(s)
		expect(t, "counter", w.Load(), 51)
		if i != 1 {
			r.ok(m.Close())
		}
	}
}
