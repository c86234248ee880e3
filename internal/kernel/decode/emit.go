package decode

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/interpret"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

// EmitStep appends a step under the instruction's guard. Its function must write only the lanes of its mask.
// Compiled code leaves the step to the interpreter, unless [Decoder.Describe] follows.
func (d *Decoder) EmitStep(exec simt.Exec) {
	d.Out.Steps = append(d.Out.Steps, simt.Step{Exec: exec, Guard: d.guard, Flip: d.flip, Line: d.In.Pos.Line, Source: d.In.Source})
}

// last is the step emitted last.
func (d *Decoder) last() *simt.Step { return &d.Out.Steps[len(d.Out.Steps)-1] }

// DoNothing is the step of an instruction that has no effect here.
func DoNothing(*simt.Warp, ir.Mask) {}

// primitive is how the interpreter runs one kind of computing operation.
type primitive struct {
	run    interpret.Func
	recipe vector.Recipe
}

// Emit appends a step that computes an operation.
func (d *Decoder) Emit(op *ir.Op) {
	p, ok := d.primitives[op.Kind]
	if !ok {
		p = primitive{interpret.Lookup(op.Kind), vector.RecipeFor(op.Kind)}
		d.primitives[op.Kind] = p
	}
	d.EmitStep((*simt.Warp).Compute)
	d.last().Op, d.last().Compute = op, p.run
	if p.recipe.Handler != "" {
		d.Accelerate(vector.InUse.Compute(p.recipe, op))
	}
}

// Accelerate gives the last step vector code, which runs instead of its function whenever it can.
func (d *Decoder) Accelerate(s vector.Shortcut) { d.last().Shortcut = s }

// Describe says which primitive the last step is, for the compiler.
func (d *Decoder) Describe(code ir.Code, t ptx.Type, dst ir.Reg, extra *ir.Extra, args ...ir.Reg) *ir.Op {
	op := &ir.Op{Kind: ir.Kind{Code: code, Type: t, From: t}, Dst: dst, N: uint8(len(args)), Extra: extra}
	copy(op.Args[:], args)
	d.last().Op = op
	return op
}

// describeRest marks the instruction's other steps as opaque to the compiler.
func (d *Decoder) describeRest(steps []simt.Step) {
	var opaque *ir.Op
	for i := range steps {
		if steps[i].Op != nil {
			continue
		}
		if opaque == nil {
			opaque = &ir.Op{Kind: ir.Kind{Code: ir.Opaque}, Extra: &ir.Extra{
				Touches: slices.Clone(d.touched), Changes: slices.Clone(d.changed), Contained: slices.Contains(containedOpcodes, d.In.Opcode),
			}}
		}
		steps[i].Op = opaque
	}
}

// containedOpcodes never wait, and never look at the lanes that do not execute them.
var containedOpcodes = []string{"ld", "ldu", "atom", "red", "mov", "cvt", "isspacep", "fence", "membar", "nanosleep"}
