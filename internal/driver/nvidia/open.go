//go:build linux

package nvidia

// #cgo LDFLAGS: -ldl
// #include "calls.h"
import "C"

import (
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
)

// library is the initialized driver. A process has one.
type library struct{ version, devices int }

var load = sync.OnceValues(func() (*library, error) {
	if err := initialize(); err != nil {
		return nil, err
	}
	version, err := value[int]("cuDriverGetVersion", C.nv_driver_version())
	if err != nil {
		return nil, err
	}
	if name := C.nv_missing_symbol(); name != nil {
		return nil, driver.ErrNotSupported.Errorf("libcuda.so.1 (CUDA %s) lacks %s; install a driver for CUDA %s or later",
			release(version), C.GoString(name), release(C.NV_OLDEST_DRIVER))
	}
	devices, err := value[int]("cuDeviceGetCount", C.nv_device_count())
	if err != nil {
		return nil, err
	}
	if devices == 0 {
		return nil, driver.ErrNoDevice.Errorf("%w", ErrNoDevice)
	}
	return &library{version, devices}, nil
})

var earlierUser sync.Once

// NoteEarlierUser comes before anything of ours that may load the driver, as NVRTC does. If the
// first call finds it loaded, other code uses it.
func NoteEarlierUser() { earlierUser.Do(func() { C.nv_note_earlier_user() }) }

// initialize opens the library and calls cuInit, which decides whether there is
// a GPU to use at all.
func initialize() error {
	NoteEarlierUser()
	reason := make([]byte, 1024)
	switch C.nv_load(chars(reason), C.size_t(len(reason))) {
	case C.NV_ABSENT:
		return fmt.Errorf("%w: libcuda.so.1 was not found", ErrNoDriver)
	case C.NV_UNLOADABLE:
		return driver.ErrSharedObjectInitFailed.Errorf("the NVIDIA driver does not load: %s", unix.ByteSliceToString(reason))
	}
	switch code := driver.Code(C.nv_init()); code {
	case driver.Success:
		return nil
	case driver.ErrNoDevice:
		return code.Errorf("%w", ErrNoDevice)
	case driver.ErrStubLibrary:
		return code.Errorf("%w: libcuda.so.1 is the toolkit's link-time stub", ErrNoDriver)
	default:
		return code.Errorf("the NVIDIA driver does not start: cuInit failed")
	}
}

// Open loads and initializes the driver. Every call gives the first one's result.
func Open() (driver.Driver, error) {
	lib, err := load()
	if err != nil {
		return nil, err
	}
	return lib, nil
}

func (*library) Name() string       { return "cuda" }
func (l *library) Version() int     { return l.version }
func (l *library) DeviceCount() int { return l.devices }

var _ driver.Shareable = (*library)(nil)

func (*library) HasOtherUser() bool { return bool(C.nv_has_other_user()) }

func (l *library) Open(ordinal int) (driver.Context, error) {
	if ordinal < 0 || ordinal >= l.devices {
		return nil, driver.ErrInvalidDevice.Errorf("there is no device %d: the driver has %d", ordinal, l.devices)
	}
	device, err := value[C.int]("cuDeviceGet", C.nv_device(C.int(ordinal)))
	if err != nil {
		return nil, err
	}
	info, err := describe(device)
	if err != nil {
		return nil, err
	}
	handle, err := value[C.uintptr_t]("cuDevicePrimaryCtxRetain", C.nv_retain(device))
	if err != nil {
		return nil, err
	}
	return &context{bind: C.nv_context{handle: handle, primary: true}, device: device, info: info}, nil
}

// Wrap makes a context from a CUcontext that the caller owns and keeps alive,
// and returns its device's ordinal too. Close leaves the CUcontext as it is.
func Wrap(handle uintptr) (driver.Context, int, error) {
	lib, err := load()
	if err != nil {
		return nil, 0, err
	}
	if handle == 0 {
		return nil, 0, driver.ErrInvalidContext.Errorf("the context to wrap is null")
	}
	bind := C.nv_context{handle: C.uintptr_t(handle)}
	device, err := value[C.int]("cuCtxGetDevice", C.nv_context_device(bind))
	if err != nil {
		return nil, 0, err
	}
	info, err := describe(device)
	if err != nil {
		return nil, 0, err
	}
	for ordinal := range lib.devices {
		if r := C.nv_device(C.int(ordinal)); r.result == C.NV_SUCCESS && C.int(r.value) == device {
			return &context{bind: bind, device: device, info: info}, ordinal, nil
		}
	}
	return nil, 0, driver.ErrInvalidDevice.Errorf("the context's device is not among the driver's %d", lib.devices)
}

// release spells a CUDA version number as "12.4".
func release(version int) string { return fmt.Sprintf("%d.%d", version/1000, version%1000/10) }

func chars(b []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }
