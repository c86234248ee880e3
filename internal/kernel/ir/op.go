// Package ir is the typed form of a kernel, from which both engines work.
//
// Each PTX instruction becomes a few [Op]s, each of which is one primitive on whole
// registers. Package interpret runs those that only compute in Go, and
// package native compiles a [Program] of them. Neither knows PTX's instructions.
package ir

import (
	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// Code is a primitive. Below, a, b and c are the arguments.
type Code uint8

// The primitives that compute each lane's result from the same lane's arguments.
// Integers wrap around. A floating-point result is rounded once, and if it is a NaN
// of fewer than 64 bits, it is the canonical one.
const (
	Move         Code = iota
	Add               // a + b
	Sub               // a - b
	Mul               // a * b; From may be half as wide as Type
	MulAdd            // a * b + c, likewise
	MulHigh           // the upper half of a * b
	Div               // a / b; all ones for integers if b is 0
	Rem               // a % b; all ones if b is 0
	Neg               // -a; only the sign of a float changes, unless it is flushed
	Abs               // |a|, likewise; an f64 NaN keeps its sign
	Min               // for floats, a number is less than a NaN and -0 less than +0
	Max               // for floats, a number is greater than a NaN and +0 greater than -0
	And               // also of predicates, as are the next three
	Or                //
	Xor               //
	Not               //
	Shl               // a << b, where b has 32 bits and may exceed the width
	Shr               // a >> b, likewise
	FunnelLeft        // the upper word of b:a << c%32
	FunnelRight       // the lower word of b:a >> c%32
	Extract           // the c%256 bits of a 32-bit word a from bit b%256 on
	Permute           // the bytes of b:a that the four nibbles of c name; 8 more means the byte's sign
	Pack              // b:a, each of type From
	CountOnes         // of a, which is of type From
	LeadingZeros      // likewise
	Reverse           // the bits of a
	Select            // a if the predicate c holds, or else b
	Compare           // the predicate Relation(a, b), which are of type From
	Convert           // a from type From; from floats to integers it saturates; a pair may come from a and b
	Round             // a as a whole number
	Sqrt              //
	Reciprocal        //
	Exp2              // 2**a, by the steps that [Exp2Terms] describes
	Lanes             // Op.Func, for instructions too rare to deserve primitives
	FloatLanes        // Op.FloatFunc, likewise
)

// The primitives that involve more than a lane's registers. The interpreter has no code
// for these: it runs the function that a package below isa has given the step.
const (
	Special  Code = FloatLanes + 1 + iota // the [SpecialKind] in Op.Value
	Argument                              // the kernel's argument bytes at offset Op.Value
	Load                                  // a weak load, as Op.Access says
	Store                                 // a weak store
	Reduce                                // a relaxed atomic update with no result
	Shuffle                               // a from the lane that b and c give in the [ShuffleMode] Op.Value, among the members in the fourth argument
	Ballot                                // the [VoteMode] Op.Value on the predicate a, among the members b
	SyncWarp                              // waits for the members a
	Barrier                               // waits for the whole block at barrier 0
	Branch                                // to Step.Target
	Exit                                  // ends the threads
	Opaque                                // anything else; Op.Touches lists its registers
)

// Kind is all that an operation does, apart from its registers.
type Kind struct {
	Code Code
	// Type is that of the result, and From that of the first argument.
	Type, From ptx.Type
	Mode       fp.Rounding
	Flush      Flush
	Clamp      Clamp
	Relation   Relation
}

// Op is one operation. It is not modified once it has been emitted.
type Op struct {
	Kind
	N    uint8 // how many of Args it has
	Dst  Reg
	Args [4]Reg
	*Extra
}

// Extra is what only a few primitives have.
type Extra struct {
	Value uint64

	// Func takes arguments of the types in Types, extended to 64 bits. Those that are
	// not there are zero.
	Func  func(a, b, c, d uint64) uint64
	Types [4]ptx.Type
	// FloatFunc gives a result that is ready to be rounded.
	FloatFunc func(a, b, c float64) float64

	Access  *Access
	InRange Reg // the predicate that a Shuffle writes

	// An Opaque operation may read all that it Touches, and write those in Changes. Unless
	// it is Contained, it may also wait for other lanes, or send lanes elsewhere.
	Touches, Changes []Slot
	Contained        bool
}

// Flush says whether subnormal arguments and results count as zeros of the same sign.
// In a conversion it applies to f32 alone.
type Flush uint8

// The ways to flush.
const (
	NoFlush      Flush = iota
	FlushRounded       // a result is flushed if it is subnormal after rounding
	FlushExact         // a result is flushed if it is below the normal range before rounding
)

// Clamp is a set of limits on a floating-point result.
type Clamp uint8

// The limits.
const (
	Saturate    Clamp = 1 << iota // from 0 to 1, and 0 for a NaN
	NonNegative                   // at least +0
	Finite                        // at most the largest finite magnitude
)

// Relation is the set of outcomes for which a comparison holds.
type Relation uint8

// The outcomes of a comparison.
const (
	Less Relation = 1 << iota
	Equal
	Greater
	Unordered
)

// Exp2Limit is an exponent beyond the range of every format that Exp2 takes.
const Exp2Limit = 200

// Exp2Terms is the Taylor series of 2**x, from its highest term down. For |x| up to 1/2
// it is within 2**-36. Exp2 limits its argument, takes off the nearest whole number, sums
// the series for the rest with fused f64 operations, and scales the sum. Every engine can
// repeat those steps exactly.
var Exp2Terms = func() (terms [10]float64) {
	const ln2 = 0.693147180559945309417232121458176568
	for k, term := 0, 1.0; k < len(terms); k++ {
		terms[len(terms)-1-k] = term
		term *= ln2 / float64(k+1)
	}
	return terms
}()

// ArgType is the type of argument i.
func (op *Op) ArgType(i int) ptx.Type {
	switch {
	case op.Code == Lanes:
		return op.Types[i]
	case (op.Code == Shl || op.Code == Shr || op.Code == Ballot) && i == 1:
		return ptx.U32
	case op.Code == Select && i == 2:
		return ptx.Pred
	case op.Code == MulAdd && i == 2:
		return op.Type
	}
	return op.From
}

// Reads calls f with each register whose value the operation may use.
func (op *Op) Reads(f func(Slot)) {
	for i, r := range op.Args[:op.N] {
		f(Slot{r, RowBytes(op.ArgType(i))})
	}
	switch op.Code {
	case Opaque:
		for _, s := range op.Touches {
			f(s)
		}
	case Store, Reduce:
		op.Access.elements(f)
		fallthrough
	case Load:
		f(op.Access.Base)
	default:
	}
}

// Writes calls f with each register that the operation may change.
func (op *Op) Writes(f func(Slot)) {
	switch op.Code {
	case Store, Reduce, SyncWarp, Barrier, Branch, Exit:
	case Opaque:
		for _, s := range op.Changes {
			f(s)
		}
	case Load, Argument:
		op.Access.elements(f)
	case Shuffle:
		f(Slot{op.InRange, PredicateBytes})
		fallthrough
	default:
		f(Slot{op.Dst, RowBytes(op.Type)})
	}
}
