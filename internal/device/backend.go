package device

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
	"github.com/cuasync/cuasync/internal/driver/nvidia"
	"github.com/cuasync/cuasync/internal/settings"
)

// Backend is the outcome of choosing a back end.
type Backend struct {
	Driver driver.Driver
	// Fallback says why "auto" chose the emulator, and is nil otherwise.
	Fallback error
}

// Choose opens the named back end: "cuda", "emulator", "auto", or "" for what
// CUASYNC_BACKEND says. It prints nothing. The emulator's device printf goes to
// output, or to standard output if that is nil.
func Choose(name string, output io.Writer) (b Backend, err error) {
	if name == "" {
		if name, err = settings.Choice("CUASYNC_BACKEND", "auto", "cuda", "emulator"); err != nil {
			return b, err
		}
	}
	switch name {
	case "cuda":
		if b.Driver, err = nvidia.Open(); err != nil {
			err = fmt.Errorf("the cuda back end was asked for: %w", err)
		}
	case "emulator":
		b.Driver, err = openEmulator(output)
	case "auto":
		b.Driver, err = nvidia.Open()
		if errors.Is(err, nvidia.ErrNoDriver) || errors.Is(err, nvidia.ErrNoDevice) {
			b.Fallback = err
			b.Driver, err = openEmulator(output)
		}
	default:
		err = driver.ErrInvalidValue.Errorf("there is no back end %q; use auto, cuda or emulator", name)
	}
	return b, err
}

func openEmulator(output io.Writer) (driver.Driver, error) {
	options, err := emu.FromEnvironment()
	if err != nil {
		return nil, err
	}
	options.Output = output
	emulator, err := emu.Open(options)
	if err != nil {
		return nil, err
	}
	return emulator, nil
}

var announceFallback sync.Once

// Start makes a runtime over the back end. The first fallback in a process is
// announced on standard error.
func (b Backend) Start() (*Runtime, error) {
	if b.Fallback != nil {
		announceFallback.Do(func() {
			fmt.Fprintf(os.Stderr, "cuasync: using the CPU emulator: %v\n", b.Fallback)
		})
	}
	return New(b.Driver)
}

// Open returns a new runtime over the back end that [Choose] gives for the name.
func Open(name string) (*Runtime, error) {
	b, err := Choose(name, nil)
	if err != nil {
		return nil, err
	}
	return b.Start()
}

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
