package emu

import "github.com/cuasync/cuasync/internal/driver"

// Abort faults every context that has unfinished work, as a GPU's watchdog would.
// Running kernels stop soon after it returns, and queued work is skipped.
func (d *Driver) Abort() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for o := d.oldest; o != nil; o = o.newer {
		o.stream.context.fail(errAborted)
	}
}

var errAborted = driver.ErrLaunchTimeout.Errorf("the program aborted the device's work")
