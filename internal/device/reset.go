package device

import "fmt"

// Reopen closes a device that has failed, and opens it again. That resets its context
// unless another library in the process has retained it. All that the old device had
// is gone either way, and the error says why the new one is no better.
func (d *Device) Reopen() (*Device, error) {
	_ = d.Close() // It returns the failure that the caller knows.
	fresh, err := d.rt.Device(d.ordinal)
	if err == nil {
		err = fresh.check(fresh.ctx.Synchronize())
	}
	if err != nil {
		return fresh, fmt.Errorf("device %d cannot be reset, because another library holds its context or the driver needs a new process: %w", d.ordinal, err)
	}
	return fresh, nil
}

// ForgetLost clears the failure of deferred work that [Device.Failure] reports.
func (d *Device) ForgetLost() { d.lost.Store(nil) }

// Device returns the device that the module was loaded on.
func (m *Module) Device() *Device { return m.code.dev }

// Reload loads the module's image again, on any device. Its variables start afresh.
func (m *Module) Reload(d *Device) (*Module, error) {
	return d.loadModule([]byte(m.code.image), m.code.optLevel, m.code.private)
}

// Failed reports whether the stream drops new work, because of a failed dependency or
// of its device.
func (s *Stream) Failed() bool {
	s.lock()
	defer s.mu.Unlock()
	return s.failure() != nil
}
