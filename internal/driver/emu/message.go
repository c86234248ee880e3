package emu

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu/order"
	"github.com/cuasync/cuasync/internal/kernel/check"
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

func (d *Driver) warnOfFault(f *check.Fault) {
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

// reportRace fails the operation that has a missing dependency, or only warns of it.
func (d *Driver) reportRace(r order.Race) error {
	if d.options.Checks == WarnChecks {
		d.warn(r.Topic, r.Message)
		return nil
	}
	return driver.ErrLaunchFailed.Errorf("%s; CUASYNC_CHECKS=warn makes this a warning", r.Message)
}

// label names work for a message.
func (w *work) label() order.Label {
	switch w.kind {
	case kernelWork:
		return order.Label{Kind: "kernel", Name: w.launch.function.kernel.Name}
	case sparseWork:
		return order.Label{Kind: w.sparse.Kind.String()}
	case copyWork:
		return order.Label{Kind: "a copy", Bytes: w.transfer.bytes}
	case fillWork:
		return order.Label{Kind: "a fill", Bytes: w.transfer.bytes}
	case freeWork:
		return order.Label{Kind: "cuMemFreeAsync", Frees: true}
	default:
		return order.Label{Kind: "a host function"}
	}
}
