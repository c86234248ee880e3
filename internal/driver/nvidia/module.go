//go:build linux

package nvidia

// #include "calls.h"
import "C"

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
)

// logBytes is how much of the compiler's error log is kept.
const logBytes = 16 << 10

func (c *context) LoadModule(image []byte, optLevel int) (driver.Module, error) {
	terminated := forDriver(image)
	log := make([]byte, logBytes)
	r := C.nv_module_load(c.bind, chars(terminated), C.int(optLevel), chars(log), logBytes)
	if r.result != C.NV_SUCCESS {
		if text := strings.TrimSpace(unix.ByteSliceToString(log)); text != "" {
			return 0, driver.Code(r.result).Errorf("%s", text)
		}
		return 0, failure("cuModuleLoadDataEx", r.result)
	}
	module := driver.Module(r.value)
	if !C.nv_has_function_param() {
		c.layouts.addModule(module, terminated[:len(image)])
	}
	return module, nil
}

// forDriver copies an image, which aligns the headers of a binary one, and ends it
// with a NUL. NVIDIA's compiler refuses any byte outside ASCII, even in a comment,
// so in text those are replaced, one for one to keep the columns of errors right.
func forDriver(image []byte) []byte {
	terminated := make([]byte, len(image)+1)
	copy(terminated, image)
	if isBinary := bytes.IndexByte(bytes.TrimRight(image, "\x00"), 0) >= 0; isBinary {
		return terminated
	}
	if bytes.HasPrefix(image, []byte("\ufeff")) {
		copy(terminated, "   ")
	}
	for i, b := range terminated {
		if b >= utf8.RuneSelf {
			terminated[i] = '?'
		}
	}
	return terminated
}

func (c *context) UnloadModule(m driver.Module) error {
	c.layouts.removeModule(m)
	return released("cuModuleUnload", C.nv_module_unload(c.bind, C.uintptr_t(m)))
}

func (c *context) Function(m driver.Module, name string) (driver.Function, error) {
	symbol, err := symbolName(name)
	if err != nil {
		return 0, err
	}
	f, err := value[driver.Function]("cuModuleGetFunction", C.nv_module_function(c.bind, C.uintptr_t(m), symbol))
	if err == nil && !C.nv_has_function_param() {
		c.layouts.addFunction(f, m, name)
	}
	return f, err
}

func (c *context) Global(m driver.Module, name string) (driver.Ptr, uint64, error) {
	symbol, err := symbolName(name)
	if err != nil {
		return 0, 0, err
	}
	r := C.nv_module_global(c.bind, C.uintptr_t(m), symbol)
	return driver.Ptr(r.value), uint64(r.size), check("cuModuleGetGlobal", r.result)
}

func symbolName(name string) (*C.char, error) {
	terminated, err := unix.ByteSliceFromString(name)
	if err != nil {
		return nil, driver.ErrNotFound.Errorf("the name %q holds a NUL", name)
	}
	return chars(terminated), nil
}

func (c *context) FunctionInfo(f driver.Function) (info driver.FunctionInfo, err error) {
	attribute := func(a C.nv_enum) (int, error) {
		return value[int]("cuFuncGetAttribute", C.nv_function_attribute(c.bind, C.uintptr_t(f), a))
	}
	if info.MaxThreads, err = attribute(C.NV_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK); err != nil {
		return info, err
	}
	if info.StaticSharedBytes, err = attribute(C.NV_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES); err != nil {
		return info, err
	}
	if C.nv_has_function_param() {
		info.Params, err = c.params(f)
	} else {
		info.Params, err = c.layouts.params(f)
	}
	return info, err
}

// params asks for one parameter after another, as no call gives their number.
func (c *context) params(f driver.Function) ([]driver.Param, error) {
	var params []driver.Param
	for {
		r := C.nv_function_param(c.bind, C.uintptr_t(f), C.size_t(len(params)))
		switch driver.Code(r.result) {
		case driver.Success:
			params = append(params, driver.Param{Offset: uint32(r.value), Size: uint32(r.size)})
		case driver.ErrInvalidValue:
			return params, nil
		default:
			return nil, failure("cuFuncGetParamInfo", r.result)
		}
	}
}

func (c *context) Occupancy(f driver.Function, threads int, sharedBytes uint64) (int, error) {
	return value[int]("cuOccupancyMaxActiveBlocksPerMultiprocessor", C.nv_occupancy(c.bind, C.uintptr_t(f), C.int(threads), C.size_t(sharedBytes)))
}

func (c *context) SetFunctionAttribute(f driver.Function, a driver.FunctionAttribute, value int) error {
	return check("cuFuncSetAttribute", C.nv_function_set_attribute(c.bind, C.uintptr_t(f), C.nv_enum(a), C.int(value)))
}
