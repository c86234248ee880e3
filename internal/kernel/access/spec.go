package access

import (
	"fmt"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/space"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

// Operand is a decoded address operand: a register plus a constant.
type Operand struct {
	Base   ir.Reg
	Narrow bool // the register has 32 bits, and the sum wraps at that
	Offset uint64
}

// At returns the address in one lane.
func (a Operand) At(w raw.Registers, lane int) uint64 {
	if a.Narrow {
		return uint64(w.U32(a.Base)[lane] + uint32(a.Offset))
	}
	return w.U64(a.Base)[lane] + a.Offset
}

// Use is what an access means for ordering.
type Use uint8

// The uses.
const (
	Read   Use = iota // a plain load
	Write             // a plain store
	Signal            // a load or store that may order other accesses
	Update            // an atomic read-modify-write
	Store             // a volatile or relaxed store with no fence to go with it
	uses
)

// Spec is what an instruction does to memory in each lane. It does not change once the module is loaded.
type Spec struct {
	Operand
	Space       space.Space
	Size, Align uint64
	Use         Use
	Reads       bool // it is a hazard if nothing has written the bytes
	Writes      bool
	Counts      bool       // it is a relaxed add whose result is unused
	Polls       bool       // it may receive a signal
	Kind        check.Kind // as the race detector sees it
	Site        int        // the number of its state in a [Checker]
}

func (a *Spec) String() string {
	verb := "read"
	if a.Writes && a.Reads {
		verb = "atomic update"
	} else if a.Writes {
		verb = "write"
	}
	return fmt.Sprintf("%d-byte %s", a.Size, verb)
}

// Shortcut returns vector code for the access, which moves the elements with a handler of
// package vector. It is the zero value for a space or an address that those cannot reach.
func (a *Spec) Shortcut(mover string, elements []ir.Reg) vector.Shortcut {
	if a.Space == space.Local || a.Space == space.Param || a.Narrow && a.Space != space.Shared {
		return vector.Shortcut{}
	}
	return vector.InUse.Access(vector.Access{
		Mover: mover, Elements: elements, Base: a.Base, Narrow: a.Narrow, Offset: a.Offset,
		Size: uint32(a.Size), Site: uint32(a.Site) * uint32(unsafe.Sizeof(site{})),
	})
}

// MaxBytes is the size of the widest vector.
const MaxBytes = 16
