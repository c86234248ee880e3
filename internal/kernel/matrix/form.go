// Package matrix is the arithmetic of the tensor-core instructions: which forms
// exist, how their fragments are laid out, and the multiply-accumulate that they
// all share. It works on bytes, and knows nothing of warps or memory.
package matrix

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/fp"
)

// Shape says that A is M by K, B is K by N, and C and D are M by N.
type Shape struct{ M, N, K int }

func (s Shape) String() string { return fmt.Sprintf("m%dn%dk%d", s.M, s.N, s.K) }

// ParseShape reads a modifier such as "m16n8k16".
func ParseShape(modifier string) (s Shape, ok bool) {
	_, err := fmt.Sscanf(modifier, "m%dn%dk%d", &s.M, &s.N, &s.K)
	return s, err == nil && s.String() == modifier
}

// Instruction is one of the three generations of tensor-core instruction.
type Instruction uint8

// The instructions.
const (
	WMMA Instruction = iota
	MMA
	WGMMA
)

// WarpRows is how many of a wgmma's 64 rows each warp of the warpgroup computes.
const WarpRows = 16

// A Form is what an instruction's modifiers and constant operands say.
type Form struct {
	Instruction Instruction
	Shape
	A, B, C, D *Element

	Sparse bool
	// ColumnA and RowB depart from the usual row-major A and column-major B.
	ColumnA, RowB bool
	SharedA       bool // a wgmma reads A from shared memory, as it does B

	Negate   bool // subtract the product
	Saturate bool // clamp results to the finite range of D; a NaN becomes zero
	Xor      bool // single bits combine by xor, not and
	Rounding fp.Rounding
}

// A family is a set of multiplicand types that may be mixed, and its shapes.
type family struct {
	multiplicands, accumulators []*Element
	wmma, mma, sparse           []Shape
	wgmma                       bool
}

var wmmaShapes = []Shape{{16, 16, 16}, {8, 32, 16}, {32, 8, 16}}

var families = []family{{
	multiplicands: []*Element{F16}, accumulators: []*Element{F16, F32}, wgmma: true,
	wmma: wmmaShapes, mma: []Shape{{8, 8, 4}, {16, 8, 8}, {16, 8, 16}}, sparse: []Shape{{16, 8, 16}, {16, 8, 32}},
}, {
	multiplicands: []*Element{BF16}, accumulators: []*Element{F32}, wgmma: true,
	wmma: wmmaShapes, mma: []Shape{{16, 8, 8}, {16, 8, 16}}, sparse: []Shape{{16, 8, 16}, {16, 8, 32}},
}, {
	multiplicands: []*Element{TF32}, accumulators: []*Element{F32}, wgmma: true,
	wmma: []Shape{{16, 16, 8}}, mma: []Shape{{16, 8, 4}, {16, 8, 8}}, sparse: []Shape{{16, 8, 8}, {16, 8, 16}},
}, {
	multiplicands: []*Element{F64}, accumulators: []*Element{F64},
	wmma: []Shape{{8, 8, 4}}, mma: []Shape{{8, 8, 4}, {16, 8, 4}, {16, 8, 8}, {16, 8, 16}},
}, {
	multiplicands: []*Element{E4M3, E5M2}, accumulators: []*Element{F16, F32}, wgmma: true,
	mma: []Shape{{16, 8, 16}, {16, 8, 32}}, sparse: []Shape{{16, 8, 64}},
}, {
	multiplicands: []*Element{S8, U8}, accumulators: []*Element{S32}, wgmma: true,
	wmma: wmmaShapes, mma: []Shape{{8, 8, 16}, {16, 8, 16}, {16, 8, 32}}, sparse: []Shape{{16, 8, 32}, {16, 8, 64}},
}, {
	multiplicands: []*Element{S4, U4}, accumulators: []*Element{S32},
	wmma: []Shape{{8, 8, 32}}, mma: []Shape{{8, 8, 32}, {16, 8, 32}, {16, 8, 64}}, sparse: []Shape{{16, 8, 64}, {16, 8, 128}},
}, {
	multiplicands: []*Element{B1}, accumulators: []*Element{S32}, wgmma: true,
	wmma: []Shape{{8, 8, 128}}, mma: []Shape{{8, 8, 128}, {16, 8, 128}, {16, 8, 256}},
}}

func (f Form) check() error {
	i := slices.IndexFunc(families, func(fam family) bool {
		return slices.Contains(fam.multiplicands, f.A) && slices.Contains(fam.multiplicands, f.B) &&
			slices.Contains(fam.accumulators, f.C) && slices.Contains(fam.accumulators, f.D)
	})
	switch {
	case i < 0:
		return fmt.Errorf("there is no form with A .%s, B .%s, C .%s and D .%s", f.A.Name, f.B.Name, f.C.Name, f.D.Name)
	case !families[i].hasShape(f):
		return fmt.Errorf("there is no shape .%v for .%s", f.Shape, f.A.Name)
	case (f.ColumnA || f.RowB) && !f.mayTranspose():
		return errors.New("this form takes only a row-major A and a column-major B")
	case f.Saturate && (f.D != S32 || f.A == B1) && (f.Instruction != WMMA || f.A != F16):
		return errors.New(".satfinite is for integer forms, and for wmma of .f16")
	}
	return nil
}

func (fam family) hasShape(f Form) bool {
	switch {
	case f.Instruction == WMMA:
		return slices.Contains(fam.wmma, f.Shape)
	case f.Instruction == MMA && f.Sparse:
		return slices.Contains(fam.sparse, f.Shape)
	case f.Instruction == MMA:
		return slices.Contains(fam.mma, f.Shape)
	}
	step := 8
	if f.D == S32 && f.N > 32 {
		step = 16
	}
	k := 256 / f.A.Bits
	if f.Sparse {
		k *= 2
	}
	return fam.wgmma && f.M == 64 && f.K == k && f.N > 0 && f.N <= 256 && f.N%step == 0 && (!f.Sparse || f.A != B1)
}

func (f Form) mayTranspose() bool {
	switch f.Instruction {
	case WMMA:
		return f.A.Bits >= 8
	case MMA:
		return f.byQuads()
	default:
		return f.A.Bits == 16
	}
}

func (f Form) byQuads() bool { return f.Instruction == MMA && f.A == F16 && f.M == 8 }

// multiplicand is the layout in registers of A, or of B's transpose.
func (i Instruction) multiplicand(rows, k int, e *Element) layout {
	copies := 1
	if i == WMMA && e == F16 { // always eight registers, whatever the shape
		copies = 32 / rows
	}
	return tiled(rows, k, e.perRegister(), copies)
}

func accumulator(m, n int) layout { return tiled(m, n, 2, 1) }

// layouts gives the layouts of a warp's share of the operands: m rows, with k
// elements stored for each row of A.
func (f Form) layouts(m, k int) (a, b, c, d layout) {
	if f.byQuads() {
		return either(f.ColumnA, quadColA, quadRowA), either(f.RowB, quadRowB, quadColB),
			either(f.C == F16, quadF16C, quadF32C), either(f.D == F16, quadF16C, quadF32C)
	}
	a, b = f.Instruction.multiplicand(m, k, f.A), f.Instruction.multiplicand(f.N, f.K, f.B).transposed()
	if f.SharedA {
		a = either(f.ColumnA, gathered(k, m, f.A).transposed(), gathered(m, k, f.A))
	}
	if f.Instruction == WGMMA {
		b = either(f.RowB, gathered(f.K, f.N, f.B), gathered(f.N, f.K, f.B).transposed())
	}
	return a, b, accumulator(m, f.N), accumulator(m, f.N)
}

func either(condition bool, yes, no layout) layout {
	if condition {
		return yes
	}
	return no
}

// Role is the part that a matrix plays in D = A*B + C.
type Role uint8

// The roles. C and D are laid out alike.
const (
	RoleA Role = iota
	RoleB
	RoleAccumulator
)

// WMMAFragment is what wmma.load makes and wmma.store takes. The specification
// leaves its layout open, so it is that of mma.
func WMMAFragment(role Role, s Shape, e *Element) (*Fragment, error) {
	for _, fam := range families {
		switch {
		case !slices.Contains(fam.wmma, s):
		case role == RoleA && slices.Contains(fam.multiplicands, e):
			return newFragment(WMMA.multiplicand(s.M, s.K, e), e), nil
		case role == RoleB && slices.Contains(fam.multiplicands, e):
			return newFragment(WMMA.multiplicand(s.N, s.K, e).transposed(), e), nil
		case role == RoleAccumulator && slices.Contains(fam.accumulators, e):
			return newFragment(accumulator(s.M, s.N), e), nil
		}
	}
	return nil, fmt.Errorf("there is no such fragment of .%s in shape .%v", e.Name, s)
}
