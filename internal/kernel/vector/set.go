package vector

// Set is the handlers for one kind of processor. The zero value has none.
type Set struct {
	Usable   bool // on this processor
	handlers map[string]uintptr
}

// InUse is the fastest set that the processor can run. Tests replace it, and a kernel must
// run with the one that it was loaded with.
var InUse = best()

// Has reports whether the set has a handler.
func (v *Set) Has(handler string) bool { return v.handlers[handler] != 0 }
