package control

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

func init() {
	Families.Define(decodeBranch, "bra")
	Families.Define(decodeIndexedBranch, "brx.idx")
	Families.Define(decodeLeave, "ret", "exit")
	Families.Define(decodeTrap, "trap", "brkpt")
	Families.Define(decodeSleep, "nanosleep")
}

func decodeBranch(d *decode.Decoder) {
	d.Take("uni")
	d.Arity(1)
	d.EmitBranch(d.Operand(0))
}

func decodeIndexedBranch(d *decode.Decoder) {
	d.Take("uni")
	d.Arity(2)
	index, list := d.Src(0, ptx.U32), d.Operand(1)
	if list.Kind != ptx.TargetsOperand {
		d.Refuse("a .branchtargets list is expected")
	}
	d.EmitIndexedBranch(index, list.Elements)
}

func decodeLeave(d *decode.Decoder) {
	d.Take("uni")
	d.Arity(0)
	d.EmitLeave(d.In.Opcode == "exit" || d.Out.Kernel)
}

func decodeTrap(d *decode.Decoder) {
	d.Arity(0)
	name := d.In.Opcode
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		w.Fail(m.First(), driver.ErrLaunchFailed, "the thread executed %s", name)
	})
}

// decodeSleep takes the shortest sleep that the specification allows, which is
// none, but lets other threads run.
func decodeSleep(d *decode.Decoder) {
	d.Arity(1)
	d.Src(0, d.TakeType(ptx.U32))
	d.EmitStep(func(w *simt.Warp, _ ir.Mask) { w.Sleep() })
}
