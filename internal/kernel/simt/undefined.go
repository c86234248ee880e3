package simt

import (
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// A shuffle from a lane that takes no part gives an undefined value. While a warp
// holds one, it runs a step at a time and shows each instruction to [check.Undefined].

// origins is what a function with a shuffle keeps of its PTX.
type origins struct {
	source    *ptx.Function
	registers []life
}

// noteShuffle follows a shuffle in which each lane of a group has read the lane in from.
func (w *warp) noteShuffle(in *ptx.Instruction, group ir.Mask, from *[ir.WarpSize]uint8) {
	if w.worker == nil { // the members met from different instructions
		return
	}
	if w.undefined == nil {
		if w.worker.followBudget <= 0 {
			return
		}
		w.undefined = new(check.Undefined)
	}
	w.undefined.Shuffle(w.fn.origins.source, in, uint32(group), from)
}

// followUndefined precedes a step of a warp that may hold undefined values.
func (w *warp) followUndefined(in *instruction, m ir.Mask) {
	if w.worker.followBudget--; w.worker.followBudget <= 0 || w.undefined.Empty() {
		w.undefined = nil
		return
	}
	o := w.fn.origins
	if o == nil || in.origin == 0 {
		return
	}
	source := &o.source.Body[in.origin-1]
	if used := w.undefined.Step((*warpValues)(w), o.source, source, uint32(m)); used.Lanes != 0 && w.IsNews(check.HazardUndefined) {
		w.Warn(ir.Mask(used.Lanes).First(), "%s uses an undefined value: the shuffle at PTX line %d read it from a lane that has exited, does not exist or is outside its member mask",
			source.Mnemonic(), used.Line)
	}
}

// warpValues is a warp as a [check.Warp].
type warpValues warp

func (v *warpValues) Register(index int32, lane int) uint64 {
	o := v.fn.origins
	t := o.source.Registers[index].Type
	value := v.Get(ir.SlotOf(o.registers[index].reg, t), lane)
	if t == ptx.Pred {
		return value
	}
	return value & (1<<(8*t.Size()) - 1)
}

func (*warpValues) IsLocal(address uint64) bool { return space.IsLocal(address) }
