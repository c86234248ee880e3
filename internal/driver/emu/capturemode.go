package emu

// CaptureMode is a CUstreamCaptureMode. A capture is begun in one and each thread is in
// one. Together they decide whether the thread may allocate, free, query or synchronize.
type CaptureMode uint32

// The modes.
const (
	GlobalCapture CaptureMode = iota
	ThreadLocalCapture
	RelaxedCapture
)

// CheckUnsafeCall refuses the action, and invalidates the captures that forbid it, by the
// rules of cuThreadExchangeStreamCaptureMode. The mode is that of the calling thread.
func (d *Driver) CheckUnsafeCall(action string, mode CaptureMode, thread uintptr) (err error) {
	if mode == RelaxedCapture || !d.anyStrictCapture.Load() {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for c := range d.strictCaptures {
		if c.thread == thread || c.mode == GlobalCapture && mode == GlobalCapture {
			err = c.invalidate(action)
		}
	}
	return err
}

// setStrict says whether a capture is under way that is not relaxed.
func (d *Driver) setStrict(c *capture, strict bool) {
	if strict {
		d.strictCaptures[c] = true
	} else {
		delete(d.strictCaptures, c)
	}
	d.anyStrictCapture.Store(len(d.strictCaptures) > 0)
}
