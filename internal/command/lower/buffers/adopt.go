package buffers

import (
	"maps"
	"slices"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// Adopt goes after bufferization. It finds the private functions whose memref results are
// always new buffers of tensors, and has their callers free those as they free tensors.
func (o *Owner) Adopt(m *mlirtext.Module) {
	var adopted []*mlirtext.Op
	for function := range m.Ops("func.func") {
		_, results := function.Signature()
		results = slices.DeleteFunc(results, func(kind string) bool { return !mayPoint(kind) })
		plain := !slices.ContainsFunc(results, func(kind string) bool {
			shaped := mlirtext.ParseShaped(kind)
			return shaped.Unranked() || kind != shaped.Buffer()
		})
		if len(results) > 0 && plain && function.IsPrivate() && function.HasBody() && !function.OnDevice() && !o.fresh[function.Symbol()] {
			adopted, o.fresh[function.Symbol()] = append(adopted, function), true
		}
	}
	if len(adopted) == 0 {
		return
	}
	outside := seenOutside(m)
	// Giving one up may rule out those that return its results.
	for count := 0; count != len(adopted) && len(adopted) > 0; {
		count = len(adopted)
		f := newFlow(m, o.fresh)
		unavailable := o.notOursToFree(f)
		adopted = slices.DeleteFunc(adopted, func(function *mlirtext.Op) bool {
			o.fresh[function.Symbol()] = !outside[function.Symbol()] && o.returnsOwnBuffers(f, function, unavailable)
			return !o.fresh[function.Symbol()]
		})
	}
}

// seenOutside returns the functions whose results may reach code that the module lacks, and that may free them.
func seenOutside(m *mlirtext.Module) map[string]bool {
	f, functions := newFlow(m, nil), map[string]bool{}
	for v := range reach(f.givenOutside(), f.backward) {
		functions[v.Op.Callee()] = true
	}
	return functions
}

// returnsOwnBuffers reports whether each result is a whole buffer that the function made, and that nothing else has.
func (o *Owner) returnsOwnBuffers(f *flow, function *mlirtext.Op, unavailable values) bool {
	for _, block := range function.Blocks {
		if !block.Last().Is("func.return") {
			continue
		}
		seen := values{}
		for _, result := range f.operands(block.Last()) {
			for v := range reach([]value{result}, f.backward) {
				if seen[v] || unavailable[v] || !o.obtains(v.Op) && !v.Op.Is("memref.cast", "scf.") {
					return false
				}
				seen[v] = true
			}
		}
	}
	return true
}

// SeparateResults gives each tensor that a function returns a buffer of its own. Two may
// have been bufferized to one, and the caller frees both.
func (o *Owner) SeparateResults(e *mlirtext.Editor) {
	var f *flow
	for op := range e.Ops("func.return") {
		if !o.fresh[op.Parent.Symbol()] || len(op.Operands()) < 2 {
			continue
		}
		if f == nil {
			f = newFlow(e.Module, o.fresh)
		}
		c, operands, returned := e.Code("separate", op), op.Operands(), values{}
		for i, name := range operands {
			// MLIR's pass copies a result that the function did not make.
			sources := slices.DeleteFunc(slices.Collect(maps.Keys(reach([]value{e.Value(name)}, f.backward))), func(v value) bool {
				return !op.Parent.Holds(v.Op) || !o.obtains(v.Op)
			})
			if returned.holdsAny(sources) {
				operands[i] = copyOf(c, name, e.Value(name).Type())
				continue
			}
			for _, v := range sources {
				returned[v] = mayPoint(v.Type())
			}
		}
		if c.String() != "" {
			e.Before(op, c.String())
			e.SetOperands(op, operands)
		}
	}
}
