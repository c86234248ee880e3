package emu

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// maxWarnings keeps a bug in a loop from burying the program's own output.
const maxWarnings = 100

// warn prints a message, unless one on the same topic has been printed.
func (d *Driver) warn(topic, message string) {
	if d.warned[topic] || len(d.warned) == maxWarnings {
		return
	}
	d.warned[topic] = true
	fmt.Fprintf(d.options.Warnings, "cuasync: warning: %s%s\n", message, d.seedNote())
	if len(d.warned) == maxWarnings {
		fmt.Fprintf(d.options.Warnings, "cuasync: warnings after the first %d are not shown\n", maxWarnings)
	}
}

func (d *Driver) warnOfFault(f *simt.Fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.warn(f.Text(), f.Text())
}

// seedNote lets the reader of a failure repeat it.
func (d *Driver) seedNote() string {
	if d.options.Seed == 0 {
		return ""
	}
	return fmt.Sprintf(" [CUASYNC_SEED=%d]", d.options.Seed)
}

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
