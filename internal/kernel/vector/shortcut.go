package vector

import "github.com/cuasync/cuasync/internal/kernel/ir"

// Shortcut is a way to run one step's common case. It must be finished before it is run,
// and be run by the set that made it.
type Shortcut struct {
	handler       uintptr
	mover, byLane uintptr // of a memory instruction: the fastest, and the scalar one
	value         uint64
	regs          [5]ir.Reg
	site, size    uint32 // of a memory instruction; site is an offset in bytes
	pc            int32
}

// Call returns the shortcut for a handler, which the set may lack. The destination comes first.
func (v *Set) Call(handler string, value uint64, regs ...ir.Reg) Shortcut {
	s := Shortcut{handler: v.handlers[handler], value: value}
	copy(s.regs[:], regs)
	return s
}

// Compute returns the shortcut for an operation, given the recipe for its kind.
func (v *Set) Compute(r Recipe, op *ir.Op) Shortcut {
	s := v.Call(r.Handler, uint64(r.invert), op.Dst, op.Args[0], op.Args[1], op.Args[2])
	if r.swap {
		s.regs[1], s.regs[2] = s.regs[2], s.regs[1]
	}
	return s
}

// Branch returns the shortcut that goes some steps ahead or back, where guard differs from flip.
func (v *Set) Branch(guard ir.Reg, flip ir.Mask, steps int32) Shortcut {
	return v.Call("branch", uint64(int64(steps)*StepBytes), guard, ir.Reg(flip))
}

// Access describes a memory instruction.
type Access struct {
	Mover    string // the handler that moves the data once the addresses have been checked
	Elements []ir.Reg
	Base     ir.Reg
	Narrow   bool // Base has 32 bits
	Offset   uint64
	Size     uint32
	Site     uint32 // an offset in the worker's Sites, in bytes
}

// Access returns the shortcut for a memory instruction.
func (v *Set) Access(a Access) Shortcut {
	handler := "wideAddress"
	if a.Narrow {
		handler = "narrowAddress"
	}
	s := v.Call(handler, a.Offset, a.Elements...)
	s.mover, s.byLane, s.regs[4] = v.handlers[a.Mover], scalar[a.Mover], a.Base
	s.site, s.size = a.Site, a.Size
	return s
}

// Finish gives a shortcut its step's place. One with no handler, such as the zero value,
// then always declines.
func (s *Shortcut) Finish(pc int32) {
	if s.pc = pc; s.handler == 0 {
		s.handler = noShortcut
	}
}

// Exists reports whether a finished shortcut has a handler.
func (s *Shortcut) Exists() bool { return s.handler != noShortcut }

// Uses reports whether a shortcut runs one of the set's handlers.
func (v *Set) Uses(s *Shortcut, handler string) bool {
	want := v.handlers[handler]
	return want != 0 && (s.handler == want || s.mover == want)
}
