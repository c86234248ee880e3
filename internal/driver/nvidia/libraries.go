//go:build linux

package nvidia

/*
#include <dlfcn.h>

#include "calls.h"
#include "table.h"

static nv_result push_context(nv_context c) { return nv.cuCtxPushCurrent((nv_ctx)c.handle); }

static void pop_context(void) {
  nv_ctx popped;
  nv.cuCtxPopCurrent(&popped);
}

static void *find_sparse_emulation(void) {
  return dlsym(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD), "cuEmulatorRunSparse");
}

static nv_result run_sparse(void *entry, void *operation, size_t bytes, uintptr_t stream) {
  return ((nv_result(*)(void *, size_t, uintptr_t))entry)(operation, bytes, stream);
}
*/
import "C"

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/sparse"
)

// Enter runs f on a thread where the context is current, as NVIDIA's libraries require.
func (c *context) Enter(f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := check("cuCtxPushCurrent", C.push_context(c.bind)); err != nil {
		return err
	}
	defer C.pop_context()
	return f()
}

// sparseEmulation is an entry point that only the emulated libcuda.so.1 has.
var sparseEmulation = sync.OnceValue(func() unsafe.Pointer { return C.find_sparse_emulation() })

var _ sparse.Emulator = (*context)(nil)

func (c *context) EmulatesSparse() bool { return sparseEmulation() != nil }

func (c *context) RunSparse(o *sparse.Operation, s driver.Stream) error {
	return c.Enter(func() error {
		return check("cuEmulatorRunSparse", C.run_sparse(sparseEmulation(), unsafe.Pointer(new(*o)), C.size_t(unsafe.Sizeof(*o)), C.uintptr_t(s)))
	})
}
