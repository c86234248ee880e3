package code

import "C"

import (
	"cmp"
	"sync"
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
)

// stagedLaunch is a launch in the style of CUDA 3: separate calls give a function
// its block, shared memory and arguments, and cuLaunchGrid uses them. PyCUDA still
// makes those calls.
type stagedLaunch struct {
	sync.Mutex
	block       driver.Dim
	sharedBytes uint32
	arguments   [maxStagedBytes]byte
	size        uint32
}

const maxStagedBytes = 4096

var stagedLaunches core.Table[driver.Function, *stagedLaunch]

func init() { core.OnReset(func(*core.Context) { dropDeadStagedLaunches() }) }

func dropDeadStagedLaunches() {
	stagedLaunches.DeleteFunc(func(f driver.Function, _ *stagedLaunch) bool { return !core.IsLive(f) })
}

func stagedLaunchOf(c *core.Context, f driver.Function) (*stagedLaunch, error) {
	if _, err := c.FunctionInfo(f); err != nil {
		return nil, err
	}
	if staged, ok := stagedLaunches.Get(f); ok {
		return staged, nil
	}
	return stagedLaunches.GetOrSet(f, new(stagedLaunch)), nil
}

// stage changes a function's next launches, if the change is valid.
func stage(function uintptr, valid bool, change func(*stagedLaunch)) result {
	return onFunction(function, func(c *core.Context, f driver.Function) error {
		staged, err := stagedLaunchOf(c, f)
		if err != nil || !valid {
			return cmp.Or(err, error(driver.ErrInvalidValue))
		}
		staged.Lock()
		defer staged.Unlock()
		change(staged)
		return nil
	})
}

//export goFuncSetBlockShape
func goFuncSetBlockShape(function uintptr, x, y, z int32) result {
	return stage(function, min(x, y, z) > 0, func(s *stagedLaunch) { s.block = driver.Dim{X: uint32(x), Y: uint32(y), Z: uint32(z)} })
}

//export goFuncSetSharedSize
func goFuncSetSharedSize(function uintptr, bytes uint32) result {
	return stage(function, true, func(s *stagedLaunch) { s.sharedBytes = bytes })
}

//export goParamSetSize
func goParamSetSize(function uintptr, bytes uint32) result {
	return stage(function, bytes <= maxStagedBytes, func(s *stagedLaunch) { s.size = bytes })
}

//export goParamSetv
func goParamSetv(function uintptr, offset uint32, value *byte, bytes uint32) result {
	fits := value != nil && uint64(offset)+uint64(bytes) <= maxStagedBytes
	return stage(function, fits, func(s *stagedLaunch) { copy(s.arguments[offset:], unsafe.Slice(value, bytes)) })
}

//export goParamSeti
func goParamSeti(function uintptr, offset, value uint32) result {
	return goParamSetv(function, offset, (*byte)(unsafe.Pointer(&value)), uint32(unsafe.Sizeof(value)))
}

//export goLaunchGridAsync
func goLaunchGridAsync(function uintptr, width, height uint32, stream uintptr) result {
	return core.InCurrentOn(stream, func(c *core.Context, s driver.Stream) error {
		staged, err := stagedLaunchOf(c, driver.Function(function))
		if err != nil {
			return err
		}
		staged.Lock()
		defer staged.Unlock()
		return c.Launch(&driver.Launch{
			Function: driver.Function(function), Grid: driver.Dim{X: width, Y: height, Z: 1}, Block: staged.block,
			SharedBytes: staged.sharedBytes, Packed: staged.arguments[:staged.size],
		}, s)
	})
}

//export goLaunchGrid
func goLaunchGrid(function uintptr, width, height uint32) result {
	return goLaunchGridAsync(function, width, height, core.DefaultStream)
}

//export goLaunch
func goLaunch(function uintptr) result { return goLaunchGrid(function, 1, 1) }
