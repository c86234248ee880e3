package streams

import "C"

import (
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/sparse"
)

// cuEmulatorRunSparse is no call of CUDA's. It lets libcuasync.so have its sparse
// products computed here, since NVIDIA's libraries cannot run on the emulator.
//
//export goEmulatorRunSparse
func goEmulatorRunSparse(operation unsafe.Pointer, bytes uintptr, stream uintptr) result {
	return core.OnStream(stream, func(c *core.Context, s driver.Stream) error {
		if operation == nil || bytes != unsafe.Sizeof(sparse.Operation{}) {
			return driver.ErrInvalidValue.Errorf("libcuasync.so and libcuda.so.1 are from different versions of cuasync")
		}
		return c.RunSparse((*sparse.Operation)(operation), s)
	})
}
