package check

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// Undefined follows, in one warp, the values that shuffles have read from lanes that
// took no part. Correct code makes many of those and drops them: the upper lanes of
// a reduction do. So a value is a bug only once it reaches shared or global memory,
// an address or printf, or decides whether a store runs. What passes through any other
// branch, a call, local memory or another
// warp-wide instruction is forgotten. The zero value is ready for use.
type Undefined struct {
	registers map[register]Taint
	shuffled  Taint // of the source of the shuffle that is about to run
	// spilled is of what has gone to local memory, as printf's arguments do, since
	// the last call or load from there.
	spilled Taint
}

type register struct {
	function *ptx.Function
	index    int32
}

// Taint is the lanes in which a value is undefined, a bit for each.
type Taint struct {
	Lanes uint32
	Line  int32 // of a shuffle that it came from
}

func (t Taint) in(lanes uint32) Taint { return Taint{t.Lanes & lanes, t.Line} }

func (t Taint) or(other Taint) Taint {
	if t.Lanes == 0 {
		return other
	}
	return Taint{t.Lanes | other.Lanes, t.Line}
}

// Warp is what [Undefined] needs to know of the running warp.
type Warp interface {
	// Register returns a lane's value of one of the running function's registers.
	Register(index int32, lane int) uint64
	// IsLocal reports whether a generic address points into local memory.
	IsLocal(address uint64) bool
}

// Empty reports whether there is nothing left to follow.
func (u *Undefined) Empty() bool {
	return len(u.registers) == 0 && u.shuffled.Lanes|u.spilled.Lanes == 0
}

// Step is called before some lanes execute an instruction of f. It returns the lanes
// in which that uses an undefined value.
func (u *Undefined) Step(w Warp, f *ptx.Function, in *ptx.Instruction, lanes uint32) (used Taint) {
	results, sources := split(in)
	s := step{u, w, f, lanes}
	var result Taint
	switch u.shuffled = (Taint{}); in.Opcode {
	case "shfl":
		u.shuffled = s.taint(sources[:1])
	case "ld", "ldu", "st", "atom", "red":
		used = s.taint(sources)
		private := s.private(in, (used.Lanes|u.spilled.Lanes)&lanes)
		if in.Opcode == "st" {
			u.spilled = u.spilled.or(used.in(private))
		} else {
			u.spilled.Lanes &^= private
		}
		used.Lanes &^= private
	case "call":
		if sources[0].Name == "vprintf" {
			used = u.spilled.in(lanes)
		}
		u.spilled.Lanes &^= lanes
	case "vote", "match", "redux", "bar", "barrier", "mma", "wmma", "wgmma", "movmatrix":
	case "selp":
		first := s.nonzero(&sources[2])
		result = s.taint(sources[2:]).or(s.taint(sources[:1]).in(first)).or(s.taint(sources[1:2]).in(^first))
	case "and", "mul", "mad", "fma":
		result = s.taint(sources[:2]).in(^s.decided(sources[:2], false)).or(s.taint(sources[2:]))
	case "or":
		if result = s.taint(sources); has(in, "pred") {
			result = result.in(^s.decided(sources, true))
		}
	case "setp":
		if result = s.taint(sources); len(sources) == 3 && !has(in, "xor") {
			result = result.in(^s.decided(sources[2:], has(in, "or")))
		}
	default:
		result = s.taint(sources)
	}
	eachRegister(results, func(index int32) {
		u.set(register{f, index}, lanes, result)
		if result.Lanes != 0 && f.Registers[index].Type == ptx.Pred && decidesAStore(f.Body, in, index) {
			used = result
		}
	})
	return used
}

// decidesAStore reports whether the predicate that an instruction sets is at once used
// to guard or to skip a write that other threads can see.
func decidesAStore(body []ptx.Instruction, in *ptx.Instruction, predicate int32) bool {
	i, _ := slices.BinarySearchFunc(body, in.Pos, func(other ptx.Instruction, p ptx.Pos) int {
		return cmp.Or(cmp.Compare(other.Pos.Line, p.Line), cmp.Compare(other.Pos.Column, p.Column))
	})
	if i++; i >= len(body) || body[i].Guard != predicate {
		return false
	}
	writes := func(in *ptx.Instruction) bool {
		return in.Opcode == "atom" || in.Opcode == "red" || in.Opcode == "st" && has(in, "global", "shared", "shared::cta")
	}
	for j := i + 1; j < int(skipsTo(&body[i])) && !isControl(&body[j]); j++ {
		if writes(&body[j]) && body[j].Guard == ptx.NoGuard {
			return true
		}
	}
	return writes(&body[i])
}

// Shuffle follows a shuffle by a group of lanes, each of which has read the lane in from.
func (u *Undefined) Shuffle(f *ptx.Function, in *ptx.Instruction, group uint32, from *[32]uint8) {
	result := Taint{Line: in.Pos.Line}
	if u.shuffled.Lanes != 0 {
		result.Line = u.shuffled.Line
	}
	for lane, source := range from {
		result.Lanes |= (^group | u.shuffled.Lanes) >> source & 1 << lane
	}
	value := &in.Operands[0]
	if value.Kind == ptx.PairOperand {
		value = &value.Elements[0]
	}
	if value.Kind == ptx.RegisterOperand {
		u.set(register{f, value.Index}, group, result)
	}
}

// set records that some lanes of a register have been overwritten.
func (u *Undefined) set(r register, lanes uint32, t Taint) {
	t = t.in(lanes).or(u.registers[r].in(^lanes))
	if t.Lanes == 0 {
		delete(u.registers, r)
		return
	}
	if u.registers == nil {
		u.registers = map[register]Taint{}
	}
	u.registers[r] = t
}

// step is one instruction's view of the warp.
type step struct {
	*Undefined
	warp     Warp
	function *ptx.Function
	lanes    uint32
}

func (s step) taint(operands []ptx.Operand) (t Taint) {
	eachRegister(operands, func(index int32) { t = t.or(s.registers[register{s.function, index}].in(s.lanes)) })
	return t
}

// where returns those of some lanes in which an operand's value passes a test.
func (s step) where(op *ptx.Operand, lanes uint32, test func(value uint64) bool) (passed uint32) {
	for ; lanes != 0; lanes &= lanes - 1 {
		lane, value := bits.TrailingZeros32(lanes), op.Value
		if op.Kind == ptx.RegisterOperand {
			value = s.warp.Register(op.Index, lane)
		}
		if test(value) != op.Not {
			passed |= 1 << lane
		}
	}
	return passed
}

func (s step) nonzero(op *ptx.Operand) uint32 {
	return s.where(op, s.lanes, func(value uint64) bool { return value != 0 })
}

// decided returns the lanes in which one of the operands is defined and has a truth
// value that fixes the result, as zero does for a product.
func (s step) decided(operands []ptx.Operand, truth bool) (lanes uint32) {
	for i := range operands {
		fixing := s.nonzero(&operands[i])
		if !truth {
			fixing = ^fixing
		}
		lanes |= fixing &^ s.taint(operands[i:i+1]).Lanes
	}
	return lanes
}

// private returns those of some lanes in which an access is to the thread's own memory.
func (s step) private(in *ptx.Instruction, lanes uint32) uint32 {
	switch base := &addressOf(in).Elements[0]; {
	case isPrivate(in), base.Kind == ptx.VariableOperand && base.Variable.Space == ptx.Local:
		return lanes
	default:
		return s.where(base, lanes, s.warp.IsLocal)
	}
}
