package buffers

import (
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// MLIR's pass for sparse tensors lets a loop carry a tensor, sparse or dense, only if the
// loop updates it in place.

// carriedIn returns the argument of a loop's block that MLIR requires the block's terminator
// to give back at this use, or nil.
func carriedIn(m *mlirtext.Module, use operand) value {
	if !use.op.EndsBlock || !use.op.Parent.Is("scf.for", "scf.while", "sparse_tensor.foreach") {
		return nil
	}
	arguments, _ := use.op.Block.Arguments()
	index := use.index
	if use.op.Is("scf.condition") {
		index--
	} else if !use.op.Parent.Is("scf.while") {
		index += len(arguments) - len(use.op.Operands())
	}
	if index < 0 || index >= len(arguments) {
		return nil
	}
	return m.Value(arguments[index])
}

// UpdateInPlace makes the loop terminator at a location copy its dense tensors of a constant
// shape over those that the loop carries. It copies them all aside first, since a loop may swap them.
func UpdateInPlace(e *mlirtext.Editor, at mlirtext.Location) {
	for op := range e.Ops("scf.yield", "scf.condition") {
		if op.Location() != at {
			continue
		}
		aside, over, operands := e.Code("aside", op), e.Code("carried", op), op.Operands()
		for i, name := range operands {
			v, carried := e.Value(name), carriedIn(e.Module, operand{op, i})
			if carried == nil || v == carried || v.Type() != carried.Type() || !isDenseTensor(v.Type()) ||
				mlirtext.ParseShaped(v.Type()).Count() == 0 || v.Op.Is("bufferization.materialize_in_destination") {
				continue
			}
			copied := aside.Let("bufferization.alloc_tensor() copy(%s) : %s", name, v.Type())
			operands[i] = over.Let("bufferization.materialize_in_destination %s in %s : (%s, %[3]s) -> %[3]s", copied, carried.Name, v.Type())
		}
		if aside.String() != "" {
			e.Before(op, aside.String()+"\n"+over.String())
			e.SetOperands(op, operands)
		}
	}
}
