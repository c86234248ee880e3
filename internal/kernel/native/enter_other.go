//go:build !amd64

package native

const supported = false

func enter(uintptr, *Context, uintptr) { panic("native: no code is compiled for this processor") }
