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
