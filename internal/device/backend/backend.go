// Package backend chooses between a GPU and the emulator, and starts a runtime over the choice.
package backend

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
	"github.com/cuasync/cuasync/internal/driver/nvidia"
	"github.com/cuasync/cuasync/internal/settings"
)

// Choice is the outcome of choosing a back end.
type Choice struct {
	Driver driver.Driver
	// Fallback says why "auto" chose the emulator, and is nil otherwise.
	Fallback error
}

// Choose opens the named back end: "cuda", "emulator", "auto", or "" for what
// CUASYNC_BACKEND says. It prints nothing. The emulator's device printf goes to
// output, or to standard output if that is nil.
func Choose(name string, output io.Writer) (c Choice, err error) {
	if name == "" {
		if name, err = settings.Choice("CUASYNC_BACKEND", "auto", "cuda", "emulator"); err != nil {
			return c, err
		}
	}
	switch name {
	case "cuda":
		if c.Driver, err = nvidia.Open(); err != nil {
			err = fmt.Errorf("the cuda back end was asked for: %w", err)
		}
	case "emulator":
		c.Driver, err = openEmulator(output)
	case "auto":
		c.Driver, err = nvidia.Open()
		if errors.Is(err, nvidia.ErrNoDriver) || errors.Is(err, nvidia.ErrNoDevice) {
			c.Fallback = err
			c.Driver, err = openEmulator(output)
		}
	default:
		err = driver.ErrInvalidValue.Errorf("there is no back end %q; use auto, cuda or emulator", name)
	}
	return c, err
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
func (c Choice) Start() (*device.Runtime, error) {
	if c.Fallback != nil {
		announceFallback.Do(func() {
			fmt.Fprintf(os.Stderr, "cuasync: using the CPU emulator: %v\n", c.Fallback)
		})
	}
	return device.New(c.Driver)
}

// Open returns a new runtime over the back end that [Choose] gives for the name.
func Open(name string) (*device.Runtime, error) {
	c, err := Choose(name, nil)
	if err != nil {
		return nil, err
	}
	return c.Start()
}

var shared struct {
	once    sync.Once
	runtime atomic.Pointer[device.Runtime]
	err     error
}

// Shared returns the runtime that the Go API and the C interface use by default, so
// that a program with both has one set of devices. The first call opens the back end
// that CUASYNC_BACKEND names, and its output is passed to [Choose].
func Shared(output io.Writer) (*device.Runtime, error) {
	shared.once.Do(func() {
		var rt *device.Runtime
		c, err := Choose("", output)
		if err == nil {
			rt, err = c.Start()
		}
		shared.runtime.Store(rt)
		shared.err = err
	})
	return shared.runtime.Load(), shared.err
}

// SharedIfOpen returns that runtime if [Shared] has opened it, and otherwise nil.
func SharedIfOpen() *device.Runtime { return shared.runtime.Load() }
