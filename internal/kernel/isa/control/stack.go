package control

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() {
	Families.Define(decodeAlloca, "alloca")
	Families.Define(decodeStackSave, "stacksave")
	Families.Define(decodeStackRestore, "stackrestore")
}

func decodeAlloca(d *decode.Decoder) {
	t := d.TakeType(ptx.U32, ptx.U64)
	d.Arity(2, 3)
	align := uint64(8)
	if len(d.In.Operands) == 3 {
		align = d.Immediate(2)
	}
	if align == 0 || align&(align-1) != 0 || align > space.MaxStackBytes {
		d.Refuse("%d is no alignment", align)
	}
	size, result := d.SrcSlot(1, t), d.Result(t)
	d.Out.UsesStack = true
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		for lane := range m.Lanes() {
			w.Set(result, lane, uint64(w.Push(lane, w.Get(size, lane), max(align, 8))))
		}
	})
}

func decodeStackSave(d *decode.Decoder) {
	d.Arity(1)
	result := d.Result(d.TakeType(ptx.U32, ptx.U64))
	d.Out.UsesStack = true
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		for lane := range m.Lanes() {
			w.Set(result, lane, uint64(w.Local.Top[lane]))
		}
	})
}

func decodeStackRestore(d *decode.Decoder) {
	d.Arity(1)
	saved, fn := d.SrcSlot(0, d.TakeType(ptx.U32, ptx.U64)), d.Out
	fn.UsesStack = true
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		for lane := range m.Lanes() {
			top := w.Get(saved, lane)
			if top > uint64(w.Local.Top[lane]) || top < uint64(w.U32(fn.FramePointer)[lane]+fn.StackBytes) {
				w.Fail(lane, driver.ErrHardwareStackError, "stackrestore to %#x, which no stacksave of this call gave", top)
			}
			w.Local.Top[lane] = uint32(top)
		}
	})
}
