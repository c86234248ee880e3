package simt

import (
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// NoteShuffle follows a shuffle in which each lane of a group has read the lane in from.
// The mask read is the set of those.
func (w *Warp) NoteShuffle(in *ptx.Instruction, group, read ir.Mask, from *[ir.WarpSize]uint8) {
	// A warp without a worker is where members meet that come from different instructions.
	if read&^group == 0 && w.undefined == nil || w.worker == nil {
		return
	}
	if w.undefined == nil {
		if w.worker.followBudget <= 0 {
			return
		}
		w.undefined = new(check.Undefined)
	}
	w.undefined.Shuffle(w.fn.Origins.Source, in, uint32(group), from)
}

// followUndefined precedes a step of a warp that may hold undefined values.
func (w *Warp) followUndefined(in *Step, m ir.Mask) {
	if w.worker.followBudget--; w.worker.followBudget <= 0 || w.undefined.Empty() {
		w.undefined = nil
		return
	}
	o := w.fn.Origins
	if o == nil || in.Origin == 0 {
		return
	}
	source := &o.Source.Body[in.Origin-1]
	if used := w.undefined.Step((*warpValues)(w), o.Source, source, uint32(m)); used.Lanes != 0 && w.IsNews(check.HazardUndefined) {
		w.Warn(ir.Mask(used.Lanes).First(), "%s uses an undefined value: the shuffle at PTX line %d read it from a lane that has exited, does not exist or is outside its member mask",
			source.Mnemonic(), used.Line)
	}
}

// warpValues is a warp as a [check.Warp].
type warpValues Warp

func (v *warpValues) Register(index int32, lane int) uint64 {
	o := v.fn.Origins
	t := o.Source.Registers[index].Type
	value := v.Get(ir.SlotOf(o.Registers[index], t), lane)
	if t == ptx.Pred {
		return value
	}
	return value & (1<<(8*t.Size()) - 1)
}

func (*warpValues) IsLocal(address uint64) bool { return space.IsLocal(address) }

// A shuffle from a lane that takes no part gives an undefined value. While a warp
// holds one, it runs a step at a time and shows each instruction to [check.Undefined].

// Origins is what a function with a shuffle keeps of its PTX.
type Origins struct {
	Source    *ptx.Function
	Registers []ir.Reg // by index in source.Registers
}
