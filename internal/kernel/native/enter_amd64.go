package native

import "golang.org/x/sys/cpu"

// Supported reports whether this processor can run the code that the compiler makes.
var Supported = cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI2

// enter calls compiled code on a stack of its own.
//
// A kernel may touch host memory that the program has unmapped. Go turns that into a panic
// only if it can unwind from the faulting instruction. So enter leaves the address of its
// own return address in the context's park, and compiled code keeps the stack pointer there,
// with its frame reached through another register. To Go, a fault then looks like one at
// the call of enter. Helpers that compiled code calls use enter's frame as their stack.
//
//go:noescape
func enter(code uintptr, x *Context, stack uintptr)
