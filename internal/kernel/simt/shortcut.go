package simt

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

// runShortcuts advances the running path to its stop, or to an instruction that
// needs Go. The last one of a function always does.
func (w *warp) runShortcuts() {
	code := w.fn.code
	vector.InUse.Run((*vector.Warp)(unsafe.Pointer(w)), &code[w.pc].shortcut, &code[min(int(w.stop), len(code)-1)].shortcut)
}

// finishShortcut is called once an instruction's place and target are known.
func (in *instruction) finishShortcut(pc int32) {
	switch {
	case in.flow == flowBranch:
		in.shortcut = vector.InUse.Branch(in.guard, in.flip, in.target-pc)
	case in.guard != ir.AlwaysTrue:
		in.shortcut = vector.Shortcut{}
	}
	in.shortcut.Finish(pc)
}

// setShortcut gives the last step a handler.
func (d *decoder) setShortcut(handler string, value uint64, regs ...ir.Reg) {
	d.last().shortcut = vector.InUse.Call(handler, value, regs...)
}

// accelerate gives the last step, which computes op, the shortcut of a recipe.
func (d *decoder) accelerate(r vector.Recipe, op *ir.Op) {
	if r.Handler != "" {
		d.last().shortcut = vector.InUse.Compute(r, op)
	}
}

func (d *decoder) accelerateSpecial(name string, axis int, to ir.Slot) {
	if to.Bytes != ir.NarrowRowBytes || axis < 0 {
		return
	}
	var b block
	switch component := uint64(axis) * 4; name {
	case "%tid":
		d.setShortcut("threadID", uint64(unsafe.Offsetof(warp{}.tid))+component*ir.WarpSize, to.Reg)
	case "%ctaid":
		d.setShortcut("blockField", uint64(unsafe.Offsetof(b.id))+component, to.Reg)
	case "%ntid":
		d.setShortcut("blockField", uint64(unsafe.Offsetof(b.size))+component, to.Reg)
	case "%nctaid":
		d.setShortcut("blockField", uint64(unsafe.Offsetof(b.grid))+component, to.Reg)
	}
}

func (d *decoder) accelerateShuffle(c *collective, mode int) {
	if o := &c.operands; c.spelling != "" {
		d.setShortcut(shuffleModes[mode]+"Shuffle", uint64(c.members), o.out[0].Reg, o.in[0].Reg, o.in[1].Reg, o.in[2].Reg, o.out[1].Reg)
	}
}

var sizeNames = map[int]string{1: "8", 2: "16", 4: "32", 8: "64"}

func (d *decoder) accelerateArgument(x *transfer) {
	if len(x.elements) == 1 {
		d.setShortcut("argument"+sizeNames[x.bytes], x.Offset, x.elements[0])
	}
}

func (d *decoder) accelerateTransfer(x *transfer) {
	mover := "load"
	if x.Writes {
		mover = "store"
	}
	switch n := len(x.elements); {
	case n == 1 && x.signed && x.bytes < 4:
		d.last().shortcut = x.Shortcut(mover+"Signed"+sizeNames[x.bytes], x.elements)
	case n == 1:
		d.last().shortcut = x.Shortcut(mover+sizeNames[x.bytes], x.elements)
	case n <= 4 && x.bytes == 4:
		d.last().shortcut = x.Shortcut(mover+"Vector", x.elements)
	}
}

func (d *decoder) accelerateCount(u *update) {
	d.last().shortcut = u.Shortcut("count", []ir.Reg{u.operands[0].Reg})
}
