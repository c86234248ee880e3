//go:build !amd64

package native

// Supported reports whether this processor can run the code that the compiler makes.
const Supported = false

func enter(uintptr, *Context, uintptr) { panic("native: no code is compiled for this processor") }
