package decode

import (
	"regexp"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// reservedSpecials locate the shared memory that NVIDIA's libraries keep for
// themselves. Cooperative groups synchronize large tiles through it.
var reservedSpecials = map[string]uint64{
	"%reserved_smem_offset_begin": space.ReservedStart,
	"%reserved_smem_offset_0":     space.ReservedStart,
	"%reserved_smem_offset_1":     2 * space.ReservedStart,
	"%reserved_smem_offset_end":   space.SharedStart,
	"%reserved_smem_offset_cap":   space.SharedStart,
}

// zeroSpecials matches the counters and the rest of the driver's registers, which read as zero.
var zeroSpecials = regexp.MustCompile(`^%(pm[0-7](_64)?|envreg([12]?\d|3[01])|current_graph_exec)$`)

// movesSpecial reports whether the instruction is a mov that can read a special register
// straight into its destination.
func (d *Decoder) movesSpecial() bool {
	return d.In.Opcode == "mov" && len(d.In.Operands) == 2 && d.Operand(1).Kind == ptx.SpecialOperand && d.Operand(0).Kind != ptx.VectorOperand
}

// readSpecial emits a step that copies a special register.
func (d *Decoder) readSpecial(op *ptx.Operand, to ir.Slot) {
	if to.Bytes > ir.WideRowBytes || op.Not || op.Minus {
		d.Refuse("%s cannot be read this way", op.Name)
	}
	name, component, _ := strings.Cut(op.Name, ".")
	if err := d.target.Allows(name, nil); err != nil {
		d.Refuse("%s %v", name, err)
	}
	axis := map[string]int{"x": 1, "y": 2, "z": 3, "w": 4, "r": 1, "g": 2, "b": 3, "a": 4}[component] - 1
	read := simt.SpecialReader(name, axis, to)
	switch {
	case read != nil:
	case reservedSpecials[op.Name] != 0:
		d.Out.UsesReserved = true
		d.Move(to, d.intern(simt.Constant{Slot: ir.Slot{Bytes: to.Bytes}, Value: reservedSpecials[op.Name]}))
		return
	case zeroSpecials.MatchString(op.Name), axis == 3 && simt.HasAxes(name):
		d.Move(to, d.intern(simt.Constant{Slot: ir.Slot{Bytes: to.Bytes}}))
		return
	}
	if read == nil || axis < 0 && name != op.Name {
		d.Refuse("%s is neither a declared register nor a supported special one", op.Name)
	}
	d.EmitStep(read)
	if kind, ok := typedSpecials[name]; ok && to.Bytes == ir.NarrowRowBytes {
		d.Describe(ir.Special, ptx.U32, to.Reg, &ir.Extra{Value: uint64(kind) + uint64(max(axis, 0))})
		d.Accelerate(simt.SpecialShortcut(name, axis, to.Reg))
	}
}

var typedSpecials = map[string]ir.SpecialKind{
	"%tid": ir.ThreadID, "%ntid": ir.BlockSize, "%ctaid": ir.BlockID, "%nctaid": ir.GridSize, "%warpid": ir.WarpID, "%laneid": ir.LaneID,
}
