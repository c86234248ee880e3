package device

import (
	"io"
	"sync"
)

var shared struct {
	once    sync.Once
	runtime *Runtime
	err     error
}

// Shared returns the runtime that the Go API and the C interface use by default, so
// that a program with both has one set of devices. The first call opens the back end
// that CUASYNC_BACKEND names, and its output is passed to [Choose].
func Shared(output io.Writer) (*Runtime, error) {
	shared.once.Do(func() {
		var backend Backend
		if backend, shared.err = Choose("", output); shared.err == nil {
			shared.runtime, shared.err = backend.Start()
		}
	})
	return shared.runtime, shared.err
}
