package cuda

import (
	"errors"

	"github.com/cuasync/cuasync/internal/device/health"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/nvidia"
	"github.com/cuasync/cuasync/internal/nvrtc"
)

// Errors that leave the device usable. Test for them with [errors.Is].
var (
	// ErrNoDriver and ErrNoDevice say why the [NVIDIA] back end is not available.
	ErrNoDriver = nvidia.ErrNoDriver
	ErrNoDevice = nvidia.ErrNoDevice
	// ErrNoCompiler and ErrCompile are the errors of [Compile]: NVRTC is not
	// installed, or it refused the source.
	ErrNoCompiler = nvrtc.ErrNoCompiler
	ErrCompile    = nvrtc.ErrCompile
	// ErrClosed is the use of something after its Close, or after its device's.
	ErrClosed = health.ErrClosed
	// ErrFreed is the use of a buffer after [Buffer.Free].
	ErrFreed = errors.New("the buffer was freed")
	// ErrDependency marks a stream whose work was dropped because something given
	// to [Stream.After] failed. The error matches that cause too. See [Stream.Recover].
	ErrDependency = health.ErrDependency

	// ErrInvalidValue is a bad argument, such as an oversized block or kernel
	// arguments that do not fit the signature.
	ErrInvalidValue error = driver.ErrInvalidValue
	// ErrInvalidDevice is an ordinal out of range.
	ErrInvalidDevice error = driver.ErrInvalidDevice
	// ErrOutOfMemory is exhausted memory, even after emptying the pool.
	ErrOutOfMemory error = driver.ErrOutOfMemory
	// ErrInvalidPTX is PTX that does not compile.
	ErrInvalidPTX error = driver.ErrInvalidPTX
	// ErrInvalidImage is a module that is neither PTX nor a sound binary.
	ErrInvalidImage error = driver.ErrInvalidImage
	// ErrUnsupportedPTXVersion is PTX that is newer than the driver.
	ErrUnsupportedPTXVersion error = driver.ErrUnsupportedPTXVersion
	// ErrNoBinaryForGPU is a module with no code that the device can run.
	ErrNoBinaryForGPU error = driver.ErrNoBinaryForGPU
	// ErrNotFound is an unknown kernel or global, or a C++ name that fits several kernels.
	ErrNotFound error = driver.ErrNotFound
	// ErrNotReady is asking for the time of an event that is still pending.
	ErrNotReady error = driver.ErrNotReady
	// ErrNotSupported is something that the device or its driver cannot do.
	ErrNotSupported error = driver.ErrNotSupported
	// ErrLaunchOutOfResources is a block too large for the kernel's registers or its .maxntid.
	ErrLaunchOutOfResources error = driver.ErrLaunchOutOfResources
	// ErrInvalidClusterSize is a cluster that does not fit the grid or the device.
	ErrInvalidClusterSize error = driver.ErrInvalidClusterSize
	// ErrCooperativeLaunchTooLarge is a cooperative grid that cannot be resident at once.
	ErrCooperativeLaunchTooLarge error = driver.ErrCooperativeLaunchTooLarge
	// ErrCaptureUnsupported is an operation that a graph cannot hold.
	ErrCaptureUnsupported error = driver.ErrStreamCaptureUnsupported
	// ErrCaptureIsolation is a graph that would wait for work outside it.
	ErrCaptureIsolation error = driver.ErrStreamCaptureIsolation
	// ErrGraphUpdate is an update that changes more than a graph's arguments.
	ErrGraphUpdate error = driver.ErrGraphExecUpdateFailure
)

// Faults of a running kernel, which ruin the device; see [IsFault].
var (
	// ErrIllegalAddress is an access outside the memory that the device can reach.
	ErrIllegalAddress error = driver.ErrIllegalAddress
	// ErrMisalignedAddress is an access that is not aligned to its size.
	ErrMisalignedAddress error = driver.ErrMisalignedAddress
	// ErrIllegalInstruction is an instruction that may not run as it was used.
	ErrIllegalInstruction error = driver.ErrIllegalInstruction
	// ErrAssert is a failed assertion.
	ErrAssert error = driver.ErrAssert
	// ErrLaunchTimeout is a kernel that ran for too long, can never finish, or was ended
	// by [Runtime.Abort].
	ErrLaunchTimeout error = driver.ErrLaunchTimeout
	// ErrLaunchFailed is any other exception, such as a trap, or a bug that the emulator's
	// [Checks] treat as a fault.
	ErrLaunchFailed error = driver.ErrLaunchFailed
)

// IsFault reports whether err comes from a fault that has ruined a device.
func IsFault(err error) bool { return driver.CodeOf(err).Sticky() }

// Code returns the CUresult that err carries: 0 for nil, and 999
// (CUDA_ERROR_UNKNOWN) for an error without one.
func Code(err error) int { return int(driver.CodeOf(err)) }

func invalid(format string, args ...any) error { return driver.ErrInvalidValue.Errorf(format, args...) }
