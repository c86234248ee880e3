package device

import (
	"io"
	"sync"
	"sync/atomic"
)

var shared struct {
	once    sync.Once
	runtime atomic.Pointer[Runtime]
	err     error
}

// Shared returns the runtime that the Go API and the C interface use by default, so
// that a program with both has one set of devices. The first call opens the back end
// that CUASYNC_BACKEND names, and its output is passed to [Choose].
func Shared(output io.Writer) (*Runtime, error) {
	shared.once.Do(func() {
		var rt *Runtime
		backend, err := Choose("", output)
		if err == nil {
			rt, err = backend.Start()
		}
		shared.runtime.Store(rt)
		shared.err = err
	})
	return shared.runtime.Load(), shared.err
}

// SharedIfOpen returns that runtime if [Shared] has opened it, and otherwise nil.
func SharedIfOpen() *Runtime { return shared.runtime.Load() }
