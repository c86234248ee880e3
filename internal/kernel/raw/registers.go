// Package raw reads and writes the memory of this process on a kernel's behalf: a warp's
// registers, and the bytes behind its addresses. Nothing here checks bounds or alignment.
// Package access does that, and gives an [Address] for what has passed.
package raw

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// CacheLineBytes is the size of the host's cache lines.
const CacheLineBytes = 64

// Registers is one warp's register file for one function, laid out as [ir.Reg] says.
// Copies refer to the same memory. The zero value has none.
type Registers struct{ Base unsafe.Pointer }

// NewRegisters returns a zeroed register file that starts on a cache line.
func NewRegisters(bytes uint32) Registers {
	p := unsafe.Pointer(unsafe.SliceData(make([]byte, bytes+CacheLineBytes)))
	return Registers{unsafe.Add(p, -uintptr(p)%CacheLineBytes)}
}

// U32 returns a register of up to 32 bits, with a value for each lane.
func (f Registers) U32(r ir.Reg) *[ir.WarpSize]uint32 {
	return (*[ir.WarpSize]uint32)(unsafe.Add(f.Base, r))
}

// U64 returns a register of 64 bits.
func (f Registers) U64(r ir.Reg) *[ir.WarpSize]uint64 {
	return (*[ir.WarpSize]uint64)(unsafe.Add(f.Base, r))
}

// Pred returns a predicate, as the lanes in which it is true.
func (f Registers) Pred(r ir.Reg) *ir.Mask { return (*ir.Mask)(unsafe.Add(f.Base, r)) }

// Row returns so many bytes of the file, from the start of a register on.
func (f Registers) Row(r ir.Reg, size uint64) []byte {
	return (Address(f.Base) + Address(r)).Bytes(size)
}

// SetPred gives the lanes of m the values that they have in values.
func (f Registers) SetPred(r ir.Reg, m, values ir.Mask) {
	p := f.Pred(r)
	*p = *p&^m | values&m
}

// Get returns one lane's value of a register of any kind.
func (f Registers) Get(s ir.Slot, lane int) uint64 {
	switch s.Bytes {
	case ir.PredicateBytes:
		return uint64(*f.Pred(s.Reg) >> lane & 1)
	case ir.NarrowRowBytes:
		return uint64(f.U32(s.Reg)[lane])
	default:
		return f.U64(s.Reg)[lane]
	}
}

// Set changes one lane's value of a register of any kind.
func (f Registers) Set(s ir.Slot, lane int, value uint64) {
	switch s.Bytes {
	case ir.PredicateBytes:
		f.SetPred(s.Reg, 1<<lane, ir.Mask(value)<<lane)
	case ir.NarrowRowBytes:
		f.U32(s.Reg)[lane] = uint32(value)
	default:
		f.U64(s.Reg)[lane] = value
	}
}

// Fill gives the lanes of m one value.
func (f Registers) Fill(s ir.Slot, m ir.Mask, value uint64) {
	switch s.Bytes {
	case ir.PredicateBytes:
		f.SetPred(s.Reg, m, -ir.Mask(value&1))
	case ir.NarrowRowBytes:
		fillLanes(f.U32(s.Reg), m, uint32(value))
	default:
		fillLanes(f.U64(s.Reg), m, value)
	}
}

func fillLanes[T uint32 | uint64](to *[ir.WarpSize]T, m ir.Mask, value T) {
	if m == ir.AllLanes {
		for i := 0; i < ir.WarpSize; i += 4 {
			to[i], to[i+1], to[i+2], to[i+3] = value, value, value, value
		}
		return
	}
	for lane := range m.Lanes() {
		to[lane] = value
	}
}

// CopyLanes copies the lanes of m from one row to another.
func CopyLanes[T uint32 | uint64](to, from *[ir.WarpSize]T, m ir.Mask) {
	if m == ir.AllLanes {
		*to = *from
		return
	}
	for lane := range m.Lanes() {
		to[lane] = from[lane]
	}
}

// LanesEqual returns the lanes of m that hold a value.
func LanesEqual[T uint32 | uint64](values *[ir.WarpSize]T, m ir.Mask, value T) ir.Mask {
	for lane := range m.Lanes() {
		if values[lane] != value {
			m &^= 1 << lane
		}
	}
	return m
}
