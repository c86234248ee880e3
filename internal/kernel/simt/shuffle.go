package simt

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
)

func init() {
	define(decodeShuffle, "shfl")
	define(decodeVote, "vote")
	define(decodeMatch, "match")
	define(decodeWarpReduction, "redux.sync")
	define(decodeWarpBarrier, "bar.warp")
	define(decodeActiveMask, "activemask")
}

// emitCollective finishes an instruction with n operands before its member mask.
// The forms without .sync, from before sm_70, involve whichever lanes are active.
func (d *decoder) emitCollective(c *collective, n int, synchronizes bool) {
	if !synchronizes {
		d.Arity(n)
		d.emit(func(w *warp, m ir.Mask) { c.compute(w, m, &c.operands) })
		return
	}
	d.Arity(n + 1)
	c.spelling, c.members = d.In.Mnemonic(), d.Src(n, ptx.B32)
	d.emit(c.run)
}

// These are in the order of [ir.ShuffleMode] and [ir.VoteMode].
var (
	shuffleModes = []string{"up", "down", "bfly", "idx"}
	voteModes    = []string{"all", "any", "uni", "ballot"}
)

func decodeShuffle(d *decoder) {
	mode, t := d.Choice(shuffleModes...), d.TakeType(ptx.B32)
	if mode < 0 {
		d.Refuse("one of the modifiers %v is required", shuffleModes)
	}
	c := &collective{operands: collectiveOperands{in: [3]ir.Slot{d.srcSlot(1, t), d.srcSlot(2, t), d.srcSlot(3, t)}, out: d.resultPair(t)}}
	in := d.In
	d.fn.origins = &origins{d.function, d.file.lives}
	c.compute = func(w *warp, group ir.Mask, o *collectiveOperands) {
		values, b, c, result := *w.U32(o.in[0].Reg), w.U32(o.in[1].Reg), w.U32(o.in[2].Reg), w.U32(o.out[0].Reg)
		var (
			inRange, read ir.Mask
			sources       [ir.WarpSize]uint8
		)
		for lane := range group.Lanes() {
			from, ok := shuffleSource(mode, lane, int(b[lane]%ir.WarpSize), int(c[lane]))
			if ok {
				inRange |= 1 << lane
			} else {
				from = lane
			}
			from &= ir.WarpSize - 1
			result[lane], sources[lane], read = values[from], uint8(from), read|1<<from
		}
		if read&^group != 0 || w.undefined != nil {
			w.noteShuffle(in, group, &sources)
		}
		w.SetPred(o.out[1].Reg, group, inRange)
	}
	d.emitCollective(c, 4, d.Take("sync"))
	if o := &c.operands; c.spelling != "" {
		d.describe(ir.Shuffle, t, o.out[0].Reg, &ir.Extra{Value: uint64(mode), InRange: o.out[1].Reg}, o.in[0].Reg, o.in[1].Reg, o.in[2].Reg, c.members)
	}
	d.accelerateShuffle(c, mode)
}

func shuffleSource(mode, lane, b, c int) (from int, inRange bool) {
	segment := c >> 8 & (ir.WarpSize - 1)
	bound := lane&segment | c&(ir.WarpSize-1)&^segment
	switch ir.ShuffleMode(mode) {
	case ir.ShuffleUp:
		return lane - b, lane-b >= bound
	case ir.ShuffleDown:
		from = lane + b
	case ir.ShuffleButterfly:
		from = lane ^ b
	default:
		from = lane&segment | b&^segment
	}
	return from, from <= bound
}

func decodeVote(d *decoder) {
	mode, t := d.Require(voteModes...), ptx.Pred
	if mode == "ballot" {
		t = ptx.B32
	}
	c := &collective{operands: collectiveOperands{in: [3]ir.Slot{d.srcSlot(1, ptx.Pred)}, out: [2]ir.Slot{d.result(d.TakeType(t))}}}
	c.compute = func(w *warp, group ir.Mask, o *collectiveOperands) {
		yes := *w.Pred(o.in[0].Reg) & group
		var result uint64
		switch {
		case mode == "ballot":
			result = uint64(yes)
		case yes == group, mode == "any" && yes != 0, mode == "uni" && yes == 0:
			result = 1
		}
		w.Fill(o.out[0], group, result)
	}
	if d.emitCollective(c, 2, d.Take("sync")); c.spelling != "" {
		d.describe(ir.Ballot, t, c.operands.out[0].Reg, &ir.Extra{Value: uint64(slices.Index(voteModes, mode))}, c.operands.in[0].Reg, c.members)
		d.last().op.From = ptx.Pred
	}
}

func decodeMatch(d *decoder) {
	all := d.Require("any", "all") == "all"
	d.Require("sync")
	c := &collective{operands: collectiveOperands{in: [3]ir.Slot{d.srcSlot(1, d.TakeType(ptx.B32, ptx.B64))}, out: d.resultPair(ptx.B32)}}
	c.compute = func(w *warp, group ir.Mask, o *collectiveOperands) {
		var values [ir.WarpSize]uint64
		for lane := range group.Lanes() {
			values[lane] = w.Get(o.in[0], lane)
		}
		for rest := group; rest != 0; {
			alike := raw.LanesEqual(&values, rest, values[rest.First()])
			result := alike
			if all && alike != group {
				result = 0
			}
			w.Fill(o.out[0], alike, uint64(result))
			w.SetPred(o.out[1].Reg, alike, result)
			rest &^= alike
		}
	}
	d.emitCollective(c, 2, true)
}

func decodeWarpReduction(d *decoder) {
	op, t := d.Require("add", "min", "max", "and", "or", "xor"), d.TakeType(ptx.U32, ptx.S32, ptx.B32)
	combine := isa.AtomicOperation(op, t)
	if combine == nil {
		d.Refuse("operation .%s does not apply to this type", op)
	}
	c := &collective{operands: collectiveOperands{in: [3]ir.Slot{d.srcSlot(1, t)}, out: [2]ir.Slot{d.result(t)}}}
	c.compute = func(w *warp, group ir.Mask, o *collectiveOperands) {
		values := w.U32(o.in[0].Reg)
		total := values[group.First()]
		for lane := range (group & (group - 1)).Lanes() {
			total = uint32(combine(uint64(total), uint64(values[lane])))
		}
		w.Fill(o.out[0], group, uint64(total))
	}
	d.emitCollective(c, 2, true)
}

func decodeWarpBarrier(d *decoder) {
	d.Require("sync")
	c := &collective{compute: func(*warp, ir.Mask, *collectiveOperands) {}}
	d.emitCollective(c, 0, true)
	d.describe(ir.SyncWarp, ptx.B32, 0, nil, c.members)
}

func decodeActiveMask(d *decoder) {
	d.Arity(1)
	result := d.result(d.TakeType(ptx.B32))
	d.emit(func(w *warp, m ir.Mask) { w.Fill(result, m, uint64(m)) })
	d.describe(ir.Special, ptx.B32, result.Reg, &ir.Extra{Value: uint64(ir.ActiveMask)})
}
