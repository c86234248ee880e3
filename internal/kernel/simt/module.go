// Package simt executes PTX kernels on the CPU, a warp at a time.
//
// [Load] decodes each instruction once, into steps over rows of registers. Package isa
// translates those that only compute. The families that need threads or memory are here.
//
// A launch hands clusters of blocks to workers. A worker is one goroutine: it gives turns
// to the warps of its resident clusters, so nothing inside a cluster needs a lock. In its
// turn a warp is interpreted, by package vector where it can be (shortcut_amd64.go),
// or runs code from package native (engine.go, compiled.go, together.go and window.go).
// Each access to global memory is checked against the regions that the launch's [Memory] knows.
package simt

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/engine"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// Module is a loaded module. Goroutines may share it.
type Module struct {
	functions []*function // by ptx.Function.Index
	kernels   map[string]*Kernel
	globals   map[string]*check.Region
	regions   map[*ptx.Variable]*check.Region
	sources   *check.Sources

	policy     engine.Policy
	primitives map[ir.Kind]primitive // those met so far in loading
}

// Allocator provides the memory of a module's variable, at least one byte. The caller of [Load]
// owns that memory, also when Load fails.
type Allocator func(v *ptx.Variable) (*check.Region, error)

// Load decodes a module and initializes its variables. It refuses an instruction,
// modifier or operand that it cannot execute, or that the module's target or version
// lacks, with [driver.ErrInvalidPTX].
func Load(source *ptx.Module, allocate Allocator) (*Module, error) {
	return LoadSharing(source, allocate, nil)
}

// LoadSharing is Load, but the variables in shared have their memory and values already.
func LoadSharing(source *ptx.Module, allocate Allocator, shared map[*ptx.Variable]*check.Region) (*Module, error) {
	if source.AddressSize != 64 {
		return nil, driver.ErrInvalidPTX.Errorf("the PTX has %d-bit addresses; only .address_size 64 is supported", source.AddressSize)
	}
	choice, err := engine.Chosen()
	if err != nil {
		return nil, driver.ErrInvalidValue.Errorf("%w", err)
	}
	m := &Module{
		kernels: map[string]*Kernel{},
		globals: map[string]*check.Region{},
		regions: map[*ptx.Variable]*check.Region{},
		sources: &check.Sources{Files: source.Files, Callers: source.Callers},

		policy:     engine.Policy{Choice: choice, FindCompiler: engine.FindCompiler},
		primitives: map[ir.Kind]primitive{},
	}
	for _, f := range source.Functions {
		m.functions = append(m.functions, &function{name: f.Name, index: f.Index, kernel: f.Kernel})
	}
	maps.Copy(m.regions, shared)
	if err := m.loadVariables(source, allocate); err != nil {
		return nil, err
	}
	if err := m.decode(source); err != nil {
		return nil, driver.ErrInvalidPTX.Errorf("%w", err)
	}
	return m, nil
}

// Kernel returns the kernel of a name.
func (m *Module) Kernel(name string) (*Kernel, bool) {
	k, ok := m.kernels[name]
	if ok {
		k.linked.Do(k.link)
	}
	return k, ok
}

// Global returns the memory of a module-level global or constant variable.
func (m *Module) Global(name string) (*check.Region, bool) {
	r, ok := m.globals[name]
	return r, ok
}

// decode numbers the memory sites of all device functions first. Those of each
// kernel follow, since a worker needs no other kernel's.
func (m *Module) decode(source *ptx.Module) error {
	target, err := isa.NewTarget(source)
	if err != nil {
		return err
	}
	sites := access.ReservedSites
	for _, f := range source.Functions {
		if f.Defined && !f.Kernel {
			if err := decodeFunction(m, source, target, f, sites); err != nil {
				return err
			}
			sites = m.functions[f.Index].sitesEnd
		}
	}
	for _, f := range source.Functions {
		if f.Defined && f.Kernel {
			if err := target.AllowsTuning(f); err != nil {
				return err
			}
			k, err := newKernel(m, f)
			if err != nil {
				return err
			}
			if err := decodeFunction(m, source, target, f, sites); err != nil {
				return err
			}
			m.kernels[f.Name] = k
		}
	}
	return nil
}

func (m *Module) loadVariables(source *ptx.Module, allocate Allocator) error {
	variables := slices.DeleteFunc(deviceVariables(source), func(v *ptx.Variable) bool { return m.regions[v] != nil })
	var constBytes uint64
	for _, v := range variables {
		if v.Space == ptx.Const {
			if constBytes += v.Size; constBytes > maxConstBytes {
				return driver.ErrInvalidPTX.Errorf("%w", v.Pos.Errorf("constant data exceeds %d bytes", maxConstBytes))
			}
		}
		r, err := allocate(v)
		if err != nil {
			return err
		}
		r.Name, r.ReadOnly = "variable "+v.Name, v.Space == ptx.Const
		m.regions[v] = r
	}
	for _, v := range source.Variables {
		if r := m.regions[v]; r != nil {
			m.globals[v.Name] = r
		}
	}
	for _, v := range variables {
		if err := m.initialize(v); err != nil {
			return driver.ErrInvalidPTX.Errorf("%w", err)
		}
	}
	return nil
}

// deviceVariables returns the global and constant variables that a module defines.
func deviceVariables(source *ptx.Module) (found []*ptx.Variable) {
	collect := func(variables []*ptx.Variable) {
		for _, v := range variables {
			if (v.Space == ptx.Global || v.Space == ptx.Const) && v.Linkage != ptx.Extern {
				found = append(found, v)
			}
		}
	}
	collect(source.Variables)
	for _, f := range source.Functions {
		collect(f.Variables)
	}
	return found
}

func (m *Module) initialize(v *ptx.Variable) error {
	memory := raw.Address(m.regions[v].Base + m.regions[v].Shift).Bytes(v.Size)
	clear(memory[copy(memory, v.Init):])
	for _, r := range v.Relocations {
		var address uint64
		switch {
		case r.Function != nil:
			address = space.FunctionAddress(r.Function.Index)
		case m.regions[r.Variable] != nil:
			address = m.regions[r.Variable].Base
		default:
			return v.Pos.Errorf("%s is initialized with the address of %s, which is no global or constant variable of this module", v.Name, r.Variable.Name)
		}
		var value [8]byte
		binary.LittleEndian.PutUint64(value[:], (address+uint64(r.Addend))>>r.Shift)
		copy(memory[r.Offset:], value[:r.Size])
	}
	return nil
}
