package simt

import (
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(decodeLogic, "and", "or", "xor", "not")
	define(decodeLogicalNot, "cnot")
	define(decodeLookUpTable, "lop3")
	define(decodeShiftLeft, "shl")
	define(decodeShiftRight, "shr")
}

// booleanOp combines predicates. It is an index in booleanOps.
type booleanOp int

const (
	noBooleanOp booleanOp = iota - 1
	booleanAnd
	booleanOr
	booleanXor
)

var booleanOps = []string{"and", "or", "xor"}

func (op booleanOp) apply(a, b mask) mask {
	switch op {
	case booleanAnd:
		return a & b
	case booleanOr:
		return a | b
	case booleanXor:
		return a ^ b
	}
	return a
}

func decodeLogic(d *decoder) {
	switch t := d.takeType(ptx.Pred, ptx.B16, ptx.B32, ptx.B64); t {
	case ptx.Pred:
		decodePredicateLogic(d)
	case ptx.B64:
		decodeBitwise[uint64](d, t)
	default:
		decodeBitwise[uint32](d, t)
	}
}

func decodeBitwise[W rowWord](d *decoder, t ptx.Type) {
	switch d.in.Opcode {
	case "and":
		emitBinary(d, t, t, t, andRows[W])
	case "or":
		emitBinary(d, t, t, t, orRows[W])
	case "xor":
		emitBinary(d, t, t, t, xorRows[W])
	case "not":
		emitUnary(d, t, t, notRows[W])
	}
}

func decodePredicateLogic(d *decoder) {
	op := booleanOp(slices.Index(booleanOps, d.in.Opcode))
	if op == noBooleanOp {
		d.arity(2)
		a, r := d.src(1, ptx.Pred), d.dst(0, ptx.Pred)
		d.emit(func(w *warp, m mask) { w.setPred(r, m, ^*w.pred(a)) })
		return
	}
	d.arity(3)
	a, b, r := d.src(1, ptx.Pred), d.src(2, ptx.Pred), d.dst(0, ptx.Pred)
	d.emit(func(w *warp, m mask) { w.setPred(r, m, op.apply(*w.pred(a), *w.pred(b))) })
}

func decodeLogicalNot(d *decoder) {
	t := d.takeType(ptx.B16, ptx.B32, ptx.B64)
	emitLanes(d, func(a, _, _, _ uint64) uint64 { return uint64(bitOf(a == 0)) }, t, t)
}

func decodeLookUpTable(d *decoder) {
	op, t := booleanOp(d.choice(booleanOps[:booleanXor]...)), d.takeType(ptx.B32)
	var r, p, q reg
	if op == noBooleanOp {
		d.arity(5)
		r = d.dst(0, t)
	} else {
		d.arity(6)
		q = d.src(5, ptx.Pred)
		r, p = d.dstPair(t)
	}
	table := d.operand(4)
	if table.Kind != ptx.IntegerOperand || table.Value > 0xff {
		d.refuse("the look-up table must be a constant from 0 to 255")
	}
	var entry [8]uint32
	for i := range entry {
		entry[i] = -uint32(table.Value >> i & 1)
	}
	a, b, c := d.src(1, t), d.src(2, t), d.src(3, t)
	d.emitWide(func(w *warp, m mask) {
		result, nonzero := w.u32(r), mask(0)
		for i := range result {
			result[i] = lookUpBits(&entry, w.u32(a)[i], w.u32(b)[i], w.u32(c)[i])
			nonzero |= bitOf(result[i] != 0) << i
		}
		if op != noBooleanOp {
			w.setPred(p, m, op.apply(nonzero, *w.pred(q)))
		}
	})
}

// lookUpBits takes each bit from the entry that the bits of a, b and c number.
func lookUpBits(entry *[8]uint32, a, b, c uint32) uint32 {
	pick := func(by, ifSet, ifClear uint32) uint32 { return by&ifSet | ^by&ifClear }
	return pick(a,
		pick(b, pick(c, entry[7], entry[6]), pick(c, entry[5], entry[4])),
		pick(b, pick(c, entry[3], entry[2]), pick(c, entry[1], entry[0])))
}

func decodeShiftLeft(d *decoder) {
	if t := d.takeType(ptx.B16, ptx.B32, ptx.B64); t == ptx.B64 {
		emitBinary(d, t, t, ptx.U32, shiftLeftRows[uint64])
	} else {
		emitBinary(d, t, t, ptx.U32, shiftLeftRows[uint32])
	}
}

func decodeShiftRight(d *decoder) {
	switch t := d.takeType(); t {
	case ptx.B16, ptx.U16:
		emitBinary(d, t, t, ptx.U32, shiftRightRows[uint16, uint32])
	case ptx.S16:
		emitBinary(d, t, t, ptx.U32, shiftRightRows[int16, uint32])
	case ptx.B32, ptx.U32:
		emitBinary(d, t, t, ptx.U32, shiftRightRows[uint32, uint32])
	case ptx.S32:
		emitBinary(d, t, t, ptx.U32, shiftRightRows[int32, uint32])
	case ptx.B64, ptx.U64:
		emitBinary(d, t, t, ptx.U32, shiftRightRows[uint64, uint64])
	case ptx.S64:
		emitBinary(d, t, t, ptx.U32, shiftRightRows[int64, uint64])
	default:
		d.refuseType(t)
	}
}
