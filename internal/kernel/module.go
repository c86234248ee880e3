package kernel

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/engine"
	"github.com/cuasync/cuasync/internal/kernel/isa/asynccopy"
	"github.com/cuasync/cuasync/internal/kernel/isa/collective"
	"github.com/cuasync/cuasync/internal/kernel/isa/control"
	"github.com/cuasync/cuasync/internal/kernel/isa/memory"
	"github.com/cuasync/cuasync/internal/kernel/isa/tensorcore"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// Module is a loaded module. Goroutines may share it.
type Module struct {
	kernels map[string]*simt.Kernel
	globals map[string]*check.Region
	regions map[*ptx.Variable]*check.Region
}

// families is the instructions that package isa does not translate.
var families = decode.Join(control.Families, memory.Families, collective.Families, asynccopy.Families, tensorcore.Families)

// Allocator provides the memory of a module's variable, at least one byte. The caller of [Load]
// owns that memory, also when Load fails.
type Allocator func(v *ptx.Variable) (*check.Region, error)

// Load decodes a module and initializes its variables. It refuses an instruction,
// modifier or operand that it cannot execute, or that the module's target or version
// lacks, with [driver.ErrInvalidPTX].
//
// The variables in shared, which may be nil, have their memory and values already.
func Load(source *ptx.Module, allocate Allocator, shared map[*ptx.Variable]*check.Region) (*Module, error) {
	if source.AddressSize != 64 {
		return nil, driver.ErrInvalidPTX.Errorf("the PTX has %d-bit addresses; only .address_size 64 is supported", source.AddressSize)
	}
	choice, err := engine.Chosen()
	if err != nil {
		return nil, driver.ErrInvalidValue.Errorf("%w", err)
	}
	m := &Module{kernels: map[string]*simt.Kernel{}, globals: map[string]*check.Region{}, regions: map[*ptx.Variable]*check.Region{}}
	maps.Copy(m.regions, shared)
	if err := m.loadVariables(source, allocate); err != nil {
		return nil, err
	}
	if err := m.loadKernels(source, engine.Policy{Choice: choice, FindCompiler: engine.FindCompiler}); err != nil {
		return nil, driver.ErrInvalidPTX.Errorf("%w", err)
	}
	return m, nil
}

func (m *Module) loadKernels(source *ptx.Module, policy engine.Policy) error {
	functions, err := decode.Module(source, m.regions, families)
	if err != nil {
		return err
	}
	lines := &check.Sources{Files: source.Files, Callers: source.Callers}
	for _, f := range source.Functions {
		if f.Defined && f.Kernel {
			if m.kernels[f.Name], err = simt.NewKernel(f, functions, lines, policy); err != nil {
				return err
			}
		}
	}
	return nil
}

// Kernel returns the kernel of a name.
func (m *Module) Kernel(name string) (*simt.Kernel, bool) {
	k, ok := m.kernels[name]
	if ok {
		k.Link()
	}
	return k, ok
}

// Global returns the memory of a module-level global or constant variable.
func (m *Module) Global(name string) (*check.Region, bool) {
	r, ok := m.globals[name]
	return r, ok
}

// maxConstBytes is the constant memory of a module on an H100.
const maxConstBytes = 64 << 10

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
