package codegen

import (
	"math"
	"math/bits"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func (b *builder) laneNumbers(period int) value {
	return value{b.number(i32, 0), b.patternOf(i32, func(lane int) uint64 { return uint64(lane % period) })}
}

func (b *builder) special(kind ir.SpecialKind, guard *node) value {
	// atMost is a scalar that is a multiple of a power of two, and no more than a bound.
	atMost := func(op string, l level, offset uint64, multiple, bound uint64) value {
		maybe := (1<<bits.Len64(bound) - 1) &^ (multiple - 1)
		if maybe == 0 {
			return b.valueOf(b.number(i32, 0))
		}
		return b.valueOf(b.make(nodeKey{op: op, typ: i32, level: l, number: offset}, maybe))
	}
	axis := uint64(kind % 3)
	gridBound := [...]uint64{math.MaxInt32, math.MaxUint16, math.MaxUint16}[axis]
	firstThread := native.Offset("Warp.threads") + axis*8*native.MaxGroups
	switch last := uint64(b.Block[axis] - 1); {
	case kind == ir.WarpID:
		return atMost(opState, uniform, native.Offset("Warp.Index"), 1, 31)
	case kind == ir.LaneID:
		return b.laneNumbers(ir.WarpSize)
	case kind == ir.ActiveMask:
		return b.valueOf(b.op("and", b.maskOf(guard), b.active))
	case kind >= ir.GridSize:
		return atMost(opContext, uniform, native.Offset("Context.Grid")+4*axis, 1, gridBound)
	case kind >= ir.BlockID:
		return atMost(opContext, uniform, native.Offset("Context.Block")+4*axis, 1, gridBound)
	case kind >= ir.BlockSize:
		return b.valueOf(b.number(i32, last+1))
	case b.tidsInRows:
		return atMost(opThreadID, varying, axis, 1, last)
	case axis == 0:
		return b.sum(atMost(opState, uniform, firstThread, uint64(b.groupLanes), last), b.laneNumbers(b.groupLanes))
	case b.groupLanes < ir.WarpSize:
		return atMost(opState, grouped, firstThread, 1, last)
	default:
		return atMost(opState, uniform, firstThread, 1, last)
	}
}

// lowerCollective handles the case in which the members are just the active lanes.
func (b *builder) lowerCollective(op *ir.Op, args []value) {
	always, members := b.number(i1, 1), b.nodeOf(args[len(args)-1])
	live := b.leaf(opState, i32, uniform, native.Offset("Warp.Live"))
	if !b.segment.Partial {
		live = b.number(i32, math.MaxUint32)
	}
	b.require(b.compare("eq", b.op("and", members, live), b.active), b.active)
	b.requireUnwatched()
	switch op.Code {
	case ir.Shuffle:
		// The interpreter follows what a shuffle reads from a lane that takes no part.
		b.require(b.test("eq", b.active, math.MaxUint32), b.active)
		from, inRange := b.shuffleSource(ir.ShuffleMode(op.Value), args[1], args[2])
		source, result := b.nodeOf(args[0]), args[0]
		if source.level > uniform {
			result = b.valueOf(b.make(nodeKey{op: opShuffle, typ: i32, level: max(from.level, uniform), args: [3]*node{source, from}}, source.maybe))
		}
		b.write(op.Dst, result, always)
		b.write(op.InRange, inRange, always)
	case ir.Ballot:
		yes := b.op("and", b.maskOf(args[0].root), b.active)
		all, none := b.compare("eq", yes, b.active), b.test("eq", yes, 0)
		b.write(op.Dst, b.valueOf([...]*node{ir.VoteAll: all, ir.VoteAny: b.not(none), ir.VoteSame: b.op("or", all, none), ir.VoteLanes: yes}[op.Value]), always)
	default:
	}
}

func (b *builder) requireUnwatched() {
	b.require(b.test("eq", b.leaf(opContext, i8, uniform, native.Offset("Context.Watched")), 0), b.active)
}

// shuffleSource returns the lane that each lane reads, and whether that is the one asked for.
func (b *builder) shuffleSource(mode ir.ShuffleMode, distance, control value) (*node, value) {
	word := func(x uint64) value { return b.valueOf(b.number(i32, x)) }
	do := func(code ir.Code, args ...value) value {
		return b.apply(ir.Kind{Code: code, Type: ptx.S32, From: ptx.S32}, args...)
	}
	lane, last := b.laneNumbers(ir.WarpSize), word(ir.WarpSize-1)
	distance = do(ir.And, distance, last)
	segment := do(ir.And, do(ir.Shr, control, word(8)), last)
	first, within := do(ir.And, lane, segment), do(ir.Xor, segment, last)
	bound, relation := do(ir.Or, first, do(ir.And, control, within)), ir.Less|ir.Equal
	var from value
	switch mode {
	case ir.ShuffleUp:
		from, relation = do(ir.Sub, lane, distance), ir.Greater|ir.Equal
	case ir.ShuffleDown:
		from = do(ir.Add, lane, distance)
	case ir.ShuffleButterfly:
		from = do(ir.Xor, lane, distance)
	default:
		from = do(ir.Or, first, do(ir.And, distance, within))
	}
	inRange := b.apply(ir.Kind{Code: ir.Compare, Type: ptx.Pred, From: ptx.S32, Relation: relation}, from, bound)
	return b.nodeOf(do(ir.Select, from, lane, inRange)), inRange
}
