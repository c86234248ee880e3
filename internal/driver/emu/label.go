package emu

import "fmt"

// label names work for a message, and formats nothing until then.
type label struct {
	kind   workKind
	kernel string
	bytes  uint64
}

func (w *work) label() label {
	l := label{kind: w.kind, bytes: w.transfer.bytes}
	if w.kind == kernelWork {
		l.kernel = w.launch.function.kernel.Name
	}
	if w.kind == sparseWork {
		l.kernel = w.sparse.Kind.String()
	}
	return l
}

func (l label) String() string {
	switch l.kind {
	case kernelWork:
		return "kernel " + l.kernel
	case sparseWork:
		return l.kernel
	case copyWork:
		return fmt.Sprintf("a copy of %d bytes", l.bytes)
	case fillWork:
		return fmt.Sprintf("a fill of %d bytes", l.bytes)
	case freeWork:
		return "cuMemFreeAsync"
	default:
		return "a host function"
	}
}
