package emu

import (
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/settings"
)

const (
	maxDevices       = 16
	defaultMemoryMiB = 8 << 10
	maxMemoryMiB     = 1 << 20
)

// Checks says what becomes of bugs that a GPU would not stop for. Faults that a
// GPU reports, such as a bad address, always fail.
type Checks uint8

// The levels of checking.
const (
	DefaultChecks Checks = iota // a missing dependency fails, and the rest warn
	StrictChecks                // all fail
	WarnChecks                  // all warn
	NoChecks                    // none is looked for, and the host may touch device memory
)

// Options configures a Driver. The zero value is one device with the default
// checks.
type Options struct {
	// Devices is the number of devices, and MemoryBytes the capacity of each.
	Devices     int
	MemoryBytes uint64
	// Seed, if not zero, picks among the legal orders of streams, blocks and warps.
	Seed   uint64
	Checks Checks
	// HardwareLimits makes streams as short and as dependent as a GPU's: see hardware.go.
	HardwareLimits bool
	// FailAlloc and FailLaunch count from 1. That allocation of device or managed
	// memory finds it exhausted; that kernel fails with a sticky error when its
	// turn comes.
	FailAlloc, FailLaunch uint64
	// Output takes device printf, and Warnings takes failed assertions and what
	// the checks find. They default to standard output and standard error, and
	// must not call the Driver.
	Output, Warnings io.Writer
}

// FromEnvironment returns the options that the CUASYNC_ variables ask for.
func FromEnvironment() (Options, error) {
	var problems []error
	number := func(name string, low, high uint64) uint64 {
		n, err := settings.Number(name, 0, low, high)
		problems = append(problems, err)
		return n
	}
	levels := []string{DefaultChecks: "default", StrictChecks: "strict", WarnChecks: "warn", NoChecks: "off"}
	level, err := settings.Choice("CUASYNC_CHECKS", levels...)
	options := Options{
		Devices:     int(number("CUASYNC_EMULATOR_DEVICES", 1, maxDevices)),
		MemoryBytes: number("CUASYNC_EMULATOR_MEMORY_MIB", 1, maxMemoryMiB) << 20,
		Seed:        number("CUASYNC_SEED", 0, math.MaxUint64),
		Checks:      Checks(slices.Index(levels, level)),
		FailAlloc:   number("CUASYNC_FAIL_ALLOC", 0, math.MaxUint64),
		FailLaunch:  number("CUASYNC_FAIL_LAUNCH", 0, math.MaxUint64),
	}
	return options, errors.Join(append(problems, err)...)
}

// complete fills in the defaults, and refuses what is out of range.
func (o *Options) complete() error {
	o.Devices = cmp.Or(o.Devices, 1)
	o.MemoryBytes = cmp.Or(o.MemoryBytes, defaultMemoryMiB<<20)
	if o.Output == nil {
		o.Output = os.Stdout
	}
	if o.Warnings == nil {
		o.Warnings = os.Stderr
	}
	if o.Devices < 1 || o.Devices > maxDevices {
		return driver.ErrInvalidValue.Errorf("the emulator has 1 to %d devices, not %d", maxDevices, o.Devices)
	}
	if o.MemoryBytes > maxMemoryMiB<<20 {
		return driver.ErrInvalidValue.Errorf("an emulated device has at most %d MiB, not %d bytes", maxMemoryMiB, o.MemoryBytes)
	}
	return nil
}
