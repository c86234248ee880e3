package decode

import (
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// Families holds the functions that decode instructions, each under an opcode, or under an opcode and
// its first modifier. A name such as "st.async" takes precedence over "st", and its modifier counts as taken.
type Families map[string]func(*Decoder)

// Define adds the function for some names. It panics if one of them has a function already.
func (f Families) Define(decode func(*Decoder), names ...string) {
	for _, name := range names {
		if f[name] != nil {
			panic("decode: two functions for " + name)
		}
		f[name] = decode
	}
}

// Join returns the functions of several sets.
func Join(sets ...Families) Families {
	all := Families{}
	for _, set := range sets {
		for name, decode := range set {
			all.Define(decode, name)
		}
	}
	return all
}

// unit is what the decoders of one module's functions share.
type unit struct {
	PTX        *ptx.Module
	Functions  []*simt.Function // by ptx.Function.Index
	target     *isa.Target
	regions    map[*ptx.Variable]*check.Region
	families   Families
	primitives map[ir.Kind]primitive // those met so far
}

// Module returns a module's functions, by their indices. The regions are those of its global and constant
// variables. An instruction that none of the families has is left to package isa.
//
// The memory sites of all device functions are numbered first. Those of each kernel then
// start at the same number, since a launch needs no other kernel's.
func Module(source *ptx.Module, regions map[*ptx.Variable]*check.Region, families Families) ([]*simt.Function, error) {
	target, err := isa.NewTarget(source)
	if err != nil {
		return nil, err
	}
	u := &unit{PTX: source, target: target, regions: regions, families: families, primitives: map[ir.Kind]primitive{}}
	for _, f := range source.Functions {
		u.Functions = append(u.Functions, &simt.Function{Name: f.Name, Kernel: f.Kernel})
	}
	sites := access.ReservedSites
	for _, f := range source.Functions {
		if f.Defined && !f.Kernel {
			if err := u.decodeFunction(f, sites); err != nil {
				return nil, err
			}
			sites = u.Functions[f.Index].SitesEnd
		}
	}
	for _, f := range source.Functions {
		if f.Defined && f.Kernel {
			if err := target.AllowsTuning(f); err != nil {
				return nil, err
			}
			if err := u.decodeFunction(f, sites); err != nil {
				return nil, err
			}
		}
	}
	return u.Functions, nil
}
