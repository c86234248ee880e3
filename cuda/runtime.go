package cuda

import (
	"cmp"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/cuasync/cuasync/internal/device"
	"github.com/cuasync/cuasync/internal/device/backend"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// Backend names what runs the kernels: a GPU, through NVIDIA's driver, or the emulator.
type Backend string

// The back ends, spelt as in the CUASYNC_BACKEND environment variable.
const (
	// Auto is NVIDIA, unless there is no driver or no GPU. Then it is Emulator, and
	// a line on standard error says so. A driver that is broken is an error.
	Auto     Backend = "auto"
	NVIDIA   Backend = "cuda"
	Emulator Backend = "emulator"
)

// Runtime is an opened back end, and owns its devices. Close one that came from [Open] or
// [OpenEmulator] when done with it.
type Runtime struct {
	inner *device.Runtime

	mu      sync.Mutex
	devices map[int]*Device
}

// Open opens a back end. The empty name stands for CUASYNC_BACKEND, or [Auto] if
// that is not set. Runtimes share nothing, except that those on the NVIDIA back
// end use the same primary context of each GPU.
func Open(name Backend) (*Runtime, error) { return newRuntime(backend.Open(string(name))) }

// EmulatorOptions shapes the emulator, mainly for tests. A zero field takes its
// value from the CUASYNC_ environment variables, or else has its default.
type EmulatorOptions struct {
	// Devices is the number of devices, and MemoryBytes the capacity of each.
	Devices     int
	MemoryBytes uint64
	// Seed picks among the legal orders of streams, blocks and warps.
	Seed uint64
	// Checks says what becomes of bugs that a GPU would not stop for.
	Checks Checks
	// FailAlloc = n makes the nth allocation of device or managed memory find it exhausted.
	// FailLaunch = n makes the nth kernel to run fault with [ErrLaunchFailed].
	FailAlloc, FailLaunch uint64
	// Output takes the kernels' printf, and Warnings takes failed assertions and
	// what the checks find. They default to standard output and standard error,
	// and must not call this package.
	Output, Warnings io.Writer
}

// Checks says how the emulator treats bugs that a GPU would run through, such as races and
// reads of uninitialized memory. In [EmulatorOptions] the zero value, DefaultChecks, gives
// way to CUASYNC_CHECKS.
type Checks uint8

// The levels of checking.
const (
	DefaultChecks = Checks(emu.DefaultChecks) // a race between streams is a fault, and the rest warn
	StrictChecks  = Checks(emu.StrictChecks)  // all are faults
	WarnChecks    = Checks(emu.WarnChecks)    // all warn
	NoChecks      = Checks(emu.NoChecks)      // none is looked for
)

// OpenEmulator opens an emulator of the caller's own.
func OpenEmulator(o EmulatorOptions) (*Runtime, error) {
	if o.Checks > NoChecks {
		return nil, invalid("Checks is %d; use DefaultChecks, StrictChecks, WarnChecks or NoChecks", o.Checks)
	}
	options, err := emu.FromEnvironment()
	if err != nil {
		return nil, err
	}
	options.Devices = cmp.Or(o.Devices, options.Devices)
	options.MemoryBytes = cmp.Or(o.MemoryBytes, options.MemoryBytes)
	options.Seed = cmp.Or(o.Seed, options.Seed)
	options.Checks = cmp.Or(emu.Checks(o.Checks), options.Checks)
	options.FailAlloc = cmp.Or(o.FailAlloc, options.FailAlloc)
	options.FailLaunch = cmp.Or(o.FailLaunch, options.FailLaunch)
	options.Output, options.Warnings = o.Output, o.Warnings
	emulator, err := emu.Open(options)
	if err != nil {
		return nil, err
	}
	return newRuntime(device.New(emulator))
}

func newRuntime(inner *device.Runtime, err error) (*Runtime, error) {
	if err != nil {
		return nil, err
	}
	return &Runtime{inner: inner, devices: map[int]*Device{}}, nil
}

var defaultRuntime = sync.OnceValues(func() (*Runtime, error) { return newRuntime(backend.Shared(nil)) })

// DefaultRuntime returns the runtime that the whole process shares, with any lowered
// code in it too. The first call opens it as Open("") would. It needs no closing, and
// once closed it stays so.
func DefaultRuntime() (*Runtime, error) { return defaultRuntime() }

// Default returns the first device of [DefaultRuntime]. All callers get the same one, so
// closing it ends their work too.
func Default() (*Device, error) {
	r, err := defaultRuntime()
	if err != nil {
		return nil, err
	}
	return r.Device(0)
}

// Backend is [NVIDIA] or [Emulator].
func (r *Runtime) Backend() Backend { return Backend(r.inner.Driver().Name()) }

// DeviceCount is at least 1.
func (r *Runtime) DeviceCount() int { return r.inner.Driver().DeviceCount() }

// Device returns the device with the given ordinal, counting from 0, and opens it if need
// be. It is the same one each time. After that is closed, the next call opens a fresh one.
func (r *Runtime) Device(ordinal int) (*Device, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.devices == nil {
		return nil, closedError("runtime")
	}
	inner, err := r.inner.Device(ordinal)
	if err != nil {
		return nil, err
	}
	if d := r.devices[ordinal]; d == nil || d.inner != inner {
		r.devices[ordinal] = &Device{inner: inner}
	}
	return r.devices[ordinal], nil
}

// Abort ends the emulator's running kernels and drops the work queued behind them, so
// that a test can get past an endless kernel. It does not block, and may be called
// while Close is waiting. Each device that had unfinished work faults with
// [ErrLaunchTimeout]; after closing it, [Runtime.Device] gives a fresh one.
//
// A GPU's kernels cannot be ended, so on the NVIDIA back end the error is [ErrNotSupported].
func (r *Runtime) Abort() error {
	emulator, ok := r.inner.Driver().(*emu.Driver)
	if !ok {
		return driver.ErrNotSupported.Errorf("only the emulator can abort a running kernel")
	}
	emulator.Abort()
	return nil
}

// Close closes the runtime and all its devices, and blocks as [Device.Close] does. It may
// be repeated.
func (r *Runtime) Close() error {
	r.mu.Lock()
	devices := r.devices
	r.devices = nil
	r.mu.Unlock()
	// Together, since one may be waiting for work that closing another will drop.
	var group errgroup.Group
	for _, d := range devices {
		group.Go(d.Close)
	}
	return group.Wait()
}
