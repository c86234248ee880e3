package simt

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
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
		d.emit(func(w *warp, m mask) { c.compute(w, m, &c.operands) })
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
	c := &collective{operands: collectiveOperands{in: [3]slot{d.srcSlot(1, t), d.srcSlot(2, t), d.srcSlot(3, t)}, out: d.resultPair(t)}}
	in := d.In
	d.fn.origins = &origins{d.function, d.file.lives}
	c.compute = func(w *warp, group mask, o *collectiveOperands) {
		values, b, c, result := *w.u32(o.in[0].reg), w.u32(o.in[1].reg), w.u32(o.in[2].reg), w.u32(o.out[0].reg)
		var (
			inRange, read mask
			sources       [warpSize]uint8
		)
		for lane := range group.Lanes() {
			from, ok := shuffleSource(mode, lane, int(b[lane]%warpSize), int(c[lane]))
			if ok {
				inRange |= 1 << lane
			} else {
				from = lane
			}
			from &= warpSize - 1
			result[lane], sources[lane], read = values[from], uint8(from), read|1<<from
		}
		if read&^group != 0 || w.undefined != nil {
			w.noteShuffle(in, group, &sources)
		}
		w.setPred(o.out[1].reg, group, inRange)
	}
	d.emitCollective(c, 4, d.Take("sync"))
	if o := &c.operands; c.spelling != "" {
		d.describe(ir.Shuffle, t, o.out[0].reg, &ir.Extra{Value: uint64(mode), InRange: o.out[1].reg}, o.in[0].reg, o.in[1].reg, o.in[2].reg, c.members)
	}
	d.accelerateShuffle(c, mode)
}

func shuffleSource(mode, lane, b, c int) (from int, inRange bool) {
	segment := c >> 8 & (warpSize - 1)
	bound := lane&segment | c&(warpSize-1)&^segment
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
	c := &collective{operands: collectiveOperands{in: [3]slot{d.srcSlot(1, ptx.Pred)}, out: [2]slot{d.result(d.TakeType(t))}}}
	c.compute = func(w *warp, group mask, o *collectiveOperands) {
		yes := *w.pred(o.in[0].reg) & group
		var result uint64
		switch {
		case mode == "ballot":
			result = uint64(yes)
		case yes == group, mode == "any" && yes != 0, mode == "uni" && yes == 0:
			result = 1
		}
		o.out[0].fill(w, group, result)
	}
	if d.emitCollective(c, 2, d.Take("sync")); c.spelling != "" {
		d.describe(ir.Ballot, t, c.operands.out[0].reg, &ir.Extra{Value: uint64(slices.Index(voteModes, mode))}, c.operands.in[0].reg, c.members)
		d.last().op.From = ptx.Pred
	}
}

func decodeMatch(d *decoder) {
	all := d.Require("any", "all") == "all"
	d.Require("sync")
	c := &collective{operands: collectiveOperands{in: [3]slot{d.srcSlot(1, d.TakeType(ptx.B32, ptx.B64))}, out: d.resultPair(ptx.B32)}}
	c.compute = func(w *warp, group mask, o *collectiveOperands) {
		var values [warpSize]uint64
		for lane := range group.Lanes() {
			values[lane] = o.in[0].get(w, lane)
		}
		for rest := group; rest != 0; {
			alike := lanesEqual(&values, rest, values[rest.First()])
			result := alike
			if all && alike != group {
				result = 0
			}
			o.out[0].fill(w, alike, uint64(result))
			w.setPred(o.out[1].reg, alike, result)
			rest &^= alike
		}
	}
	d.emitCollective(c, 2, true)
}

func decodeWarpReduction(d *decoder) {
	op, t := d.Require("add", "min", "max", "and", "or", "xor"), d.TakeType(ptx.U32, ptx.S32, ptx.B32)
	combine := atomicOperation(op, t)
	if combine == nil {
		d.Refuse("operation .%s does not apply to this type", op)
	}
	c := &collective{operands: collectiveOperands{in: [3]slot{d.srcSlot(1, t)}, out: [2]slot{d.result(t)}}}
	c.compute = func(w *warp, group mask, o *collectiveOperands) {
		values := w.u32(o.in[0].reg)
		total := values[group.First()]
		for lane := range (group & (group - 1)).Lanes() {
			total = uint32(combine(uint64(total), uint64(values[lane])))
		}
		o.out[0].fill(w, group, uint64(total))
	}
	d.emitCollective(c, 2, true)
}

func decodeWarpBarrier(d *decoder) {
	d.Require("sync")
	c := &collective{compute: func(*warp, mask, *collectiveOperands) {}}
	d.emitCollective(c, 0, true)
	d.describe(ir.SyncWarp, ptx.B32, 0, nil, c.members)
}

func decodeActiveMask(d *decoder) {
	d.Arity(1)
	result := d.result(d.TakeType(ptx.B32))
	d.emit(func(w *warp, m mask) { result.fill(w, m, uint64(m)) })
	d.describe(ir.Special, ptx.B32, result.reg, &ir.Extra{Value: uint64(ir.ActiveMask)})
}
