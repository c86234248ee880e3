package collective

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

func init() {
	Families.Define(decodeShuffle, "shfl")
	Families.Define(decodeVote, "vote")
	Families.Define(decodeMatch, "match")
	Families.Define(decodeWarpReduction, "redux.sync")
	Families.Define(decodeWarpBarrier, "bar.warp")
	Families.Define(decodeActiveMask, "activemask")
}

// emitCollective finishes an instruction with n operands before its member mask.
// The forms without .sync, from before sm_70, involve whichever lanes are active.
func emitCollective(d *decode.Decoder, c *simt.Collective, n int, synchronizes bool) {
	if !synchronizes {
		d.Arity(n)
		d.EmitStep(func(w *simt.Warp, m ir.Mask) { c.Compute(w, m, &c.Operands) })
		return
	}
	d.Arity(n + 1)
	c.Spelling, c.Members = d.In.Mnemonic(), d.Src(n, ptx.B32)
	d.EmitStep(c.Run)
}

// These are in the order of [ir.ShuffleMode] and [ir.VoteMode].
var (
	shuffleModes = []string{"up", "down", "bfly", "idx"}
	voteModes    = []string{"all", "any", "uni", "ballot"}
)

func decodeShuffle(d *decode.Decoder) {
	mode, t := d.Choice(shuffleModes...), d.TakeType(ptx.B32)
	if mode < 0 {
		d.Refuse("one of the modifiers %v is required", shuffleModes)
	}
	c := &simt.Collective{Operands: simt.CollectiveOperands{In: [3]ir.Slot{d.SrcSlot(1, t), d.SrcSlot(2, t), d.SrcSlot(3, t)}, Out: d.ResultPair(t)}}
	in := d.In
	d.KeepOrigins()
	c.Compute = func(w *simt.Warp, group ir.Mask, o *simt.CollectiveOperands) {
		values, b, c, result := *w.U32(o.In[0].Reg), w.U32(o.In[1].Reg), w.U32(o.In[2].Reg), w.U32(o.Out[0].Reg)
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
		w.NoteShuffle(in, group, read, &sources)
		w.SetPred(o.Out[1].Reg, group, inRange)
	}
	emitCollective(d, c, 4, d.Take("sync"))
	if o := &c.Operands; c.Spelling != "" {
		d.Describe(ir.Shuffle, t, o.Out[0].Reg, &ir.Extra{Value: uint64(mode), InRange: o.Out[1].Reg}, o.In[0].Reg, o.In[1].Reg, o.In[2].Reg, c.Members)
	}
	accelerateShuffle(d, c, mode)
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

func decodeVote(d *decode.Decoder) {
	mode, t := d.Require(voteModes...), ptx.Pred
	if mode == "ballot" {
		t = ptx.B32
	}
	c := &simt.Collective{Operands: simt.CollectiveOperands{In: [3]ir.Slot{d.SrcSlot(1, ptx.Pred)}, Out: [2]ir.Slot{d.Result(d.TakeType(t))}}}
	c.Compute = func(w *simt.Warp, group ir.Mask, o *simt.CollectiveOperands) {
		yes := *w.Pred(o.In[0].Reg) & group
		var result uint64
		switch {
		case mode == "ballot":
			result = uint64(yes)
		case yes == group, mode == "any" && yes != 0, mode == "uni" && yes == 0:
			result = 1
		}
		w.Fill(o.Out[0], group, result)
	}
	if emitCollective(d, c, 2, d.Take("sync")); c.Spelling != "" {
		op := d.Describe(ir.Ballot, t, c.Operands.Out[0].Reg, &ir.Extra{Value: uint64(slices.Index(voteModes, mode))}, c.Operands.In[0].Reg, c.Members)
		op.From = ptx.Pred
	}
}

func decodeMatch(d *decode.Decoder) {
	all := d.Require("any", "all") == "all"
	d.Require("sync")
	c := &simt.Collective{Operands: simt.CollectiveOperands{In: [3]ir.Slot{d.SrcSlot(1, d.TakeType(ptx.B32, ptx.B64))}, Out: d.ResultPair(ptx.B32)}}
	c.Compute = func(w *simt.Warp, group ir.Mask, o *simt.CollectiveOperands) {
		var values [ir.WarpSize]uint64
		for lane := range group.Lanes() {
			values[lane] = w.Get(o.In[0], lane)
		}
		for rest := group; rest != 0; {
			alike := raw.LanesEqual(&values, rest, values[rest.First()])
			result := alike
			if all && alike != group {
				result = 0
			}
			w.Fill(o.Out[0], alike, uint64(result))
			w.SetPred(o.Out[1].Reg, alike, result)
			rest &^= alike
		}
	}
	emitCollective(d, c, 2, true)
}

func decodeWarpReduction(d *decode.Decoder) {
	op, t := d.Require("add", "min", "max", "and", "or", "xor"), d.TakeType(ptx.U32, ptx.S32, ptx.B32)
	combine := isa.AtomicOperation(op, t)
	if combine == nil {
		d.Refuse("operation .%s does not apply to this type", op)
	}
	c := &simt.Collective{Operands: simt.CollectiveOperands{In: [3]ir.Slot{d.SrcSlot(1, t)}, Out: [2]ir.Slot{d.Result(t)}}}
	c.Compute = func(w *simt.Warp, group ir.Mask, o *simt.CollectiveOperands) {
		values := w.U32(o.In[0].Reg)
		total := values[group.First()]
		for lane := range (group & (group - 1)).Lanes() {
			total = uint32(combine(uint64(total), uint64(values[lane])))
		}
		w.Fill(o.Out[0], group, uint64(total))
	}
	emitCollective(d, c, 2, true)
}

func decodeWarpBarrier(d *decode.Decoder) {
	d.Require("sync")
	c := &simt.Collective{Compute: func(*simt.Warp, ir.Mask, *simt.CollectiveOperands) {}}
	emitCollective(d, c, 0, true)
	d.Describe(ir.SyncWarp, ptx.B32, 0, nil, c.Members)
}

func decodeActiveMask(d *decode.Decoder) {
	d.Arity(1)
	result := d.Result(d.TakeType(ptx.B32))
	d.EmitStep(func(w *simt.Warp, m ir.Mask) { w.Fill(result, m, uint64(m)) })
	d.Describe(ir.Special, ptx.B32, result.Reg, &ir.Extra{Value: uint64(ir.ActiveMask)})
}

func accelerateShuffle(d *decode.Decoder, c *simt.Collective, mode int) {
	if o := &c.Operands; c.Spelling != "" {
		d.Accelerate(vector.InUse.Call(shuffleModes[mode]+"Shuffle", uint64(c.Members), o.Out[0].Reg, o.In[0].Reg, o.In[1].Reg, o.In[2].Reg, o.Out[1].Reg))
	}
}

func decodeElect(d *decode.Decoder) {
	d.Arity(2)
	d.Require("sync")
	members := d.Src(1, ptx.B32)
	leader, elected := d.DstPair(ptx.B32)
	c := &simt.Collective{Members: members, Compute: func(w *simt.Warp, m ir.Mask, _ *simt.CollectiveOperands) {
		w.Fill(ir.SlotOf(leader, ptx.B32), m, uint64(m.First()))
		w.SetPred(elected, m, 1<<m.First())
	}}
	d.EmitStep(c.Run)
}
