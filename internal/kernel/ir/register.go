package ir

import (
	"iter"
	"math/bits"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// WarpSize is the number of lanes in a warp, and AllLanes is the set of them.
const (
	WarpSize      = 32
	AllLanes Mask = 1<<WarpSize - 1
)

// Mask is a set of a warp's lanes, one bit for each.
type Mask uint32

// Has reports whether a lane is in the set.
func (m Mask) Has(lane int) bool { return m>>(lane%WarpSize)&1 != 0 }

// Count is the number of lanes in the set.
func (m Mask) Count() int { return bits.OnesCount32(uint32(m)) }

// First is the lowest lane of a set that is not empty.
func (m Mask) First() int { return bits.TrailingZeros32(uint32(m)) & (WarpSize - 1) }

// Lanes yields the lanes in ascending order.
func (m Mask) Lanes() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := m; rest != 0; rest &= rest - 1 {
			if !yield(rest.First()) {
				return
			}
		}
	}
}

// Reg is the offset of a register in its function's register file. A register is
// a row that holds one value for each lane, or a Mask if it is a predicate. Types
// of up to 32 bits have 32-bit rows, in which the bits above the type are
// unspecified. A b128 register is two 64-bit rows, the low half first.
type Reg uint32

// AlwaysTrue is the predicate of steps that have no guard.
const AlwaysTrue Reg = 0

// The sizes in bytes of the kinds of register.
const (
	PredicateBytes = 4
	NarrowRowBytes = 4 * WarpSize
	WideRowBytes   = 8 * WarpSize
)

// High is the upper half of a b128 register.
func (r Reg) High() Reg { return r + WideRowBytes }

// RowBytes is the size of a register that holds a type.
func RowBytes(t ptx.Type) uint32 {
	if t == ptx.Pred {
		return PredicateBytes
	}
	return uint32(max(t.Size(), 4)) * WarpSize
}

// Slot is a register of up to 64 bits, with its size in bytes.
type Slot struct {
	Reg   Reg
	Bytes uint32
}

// SlotOf returns the slot of a register that holds a type.
func SlotOf(r Reg, t ptx.Type) Slot { return Slot{r, RowBytes(t)} }

// AppendSlots appends a register of a size in bytes, or the two halves of a b128.
func AppendSlots(slots []Slot, r Reg, bytes uint32) []Slot {
	if bytes > WideRowBytes {
		return append(slots, Slot{r, WideRowBytes}, Slot{r.High(), WideRowBytes})
	}
	return append(slots, Slot{r, bytes})
}
