package symbols

// #include <stdlib.h>
// #include "../core/host.h"
import "C"

import (
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/cuasync/cuasync/cmd/libcuda/core"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// revision is a later form of a function, and the CUDA version that brought it.
type revision struct {
	since  int32
	suffix string
}

// revisions lists them newest first. Any other function with a _v2 got it when
// sizes became 64 bits wide. The tests compare this with cudaTypedefs.h.
var (
	revisions = map[string][]revision{
		"cuCtxCreate":                       {{12050, "_v4"}, {11040, "_v3"}, wideSizes},
		"cuCtxDestroy":                      {{4000, "_v2"}},
		"cuCtxPopCurrent":                   {{4000, "_v2"}},
		"cuCtxPushCurrent":                  {{4000, "_v2"}},
		"cuDeviceGetUuid":                   {{11040, "_v2"}},
		"cuDevicePrimaryCtxRelease":         {{11000, "_v2"}},
		"cuDevicePrimaryCtxReset":           {{11000, "_v2"}},
		"cuDevicePrimaryCtxSetFlags":        {{11000, "_v2"}},
		"cuEventDestroy":                    {{4000, "_v2"}},
		"cuEventElapsedTime":                {{12080, "_v2"}},
		"cuGetProcAddress":                  {{12000, "_v2"}},
		"cuGraphAddDependencies":            {{12030, "_v2"}},
		"cuGraphAddKernelNode":              {{12000, "_v2"}},
		"cuGraphAddNode":                    {{12030, "_v2"}},
		"cuGraphExecKernelNodeSetParams":    {{12000, "_v2"}},
		"cuGraphExecUpdate":                 {{12000, "_v2"}},
		"cuGraphGetEdges":                   {{12030, "_v2"}},
		"cuGraphInstantiate":                {{12000, "WithFlags"}, {11000, "_v2"}},
		"cuGraphKernelNodeGetParams":        {{12000, "_v2"}},
		"cuGraphKernelNodeSetParams":        {{12000, "_v2"}},
		"cuGraphNodeGetDependencies":        {{12030, "_v2"}},
		"cuGraphNodeGetDependentNodes":      {{12030, "_v2"}},
		"cuGraphRemoveDependencies":         {{12030, "_v2"}},
		"cuGraphicsResourceSetMapFlags":     {{6050, "_v2"}},
		"cuIpcOpenMemHandle":                {{11000, "_v2"}},
		"cuLinkAddData":                     {{6050, "_v2"}},
		"cuLinkAddFile":                     {{6050, "_v2"}},
		"cuLinkCreate":                      {{6050, "_v2"}},
		"cuMemAdvise":                       {{12020, "_v2"}},
		"cuMemHostRegister":                 {{6050, "_v2"}},
		"cuMemPrefetchAsync":                {{12020, "_v2"}},
		"cuStreamBatchMemOp":                {{11070, "_v2"}},
		"cuStreamBeginCapture":              {{10010, "_v2"}},
		"cuStreamDestroy":                   {{4000, "_v2"}},
		"cuStreamGetCaptureInfo":            {{12030, "_v3"}, {11030, "_v2"}},
		"cuStreamGetCtx":                    {{12050, "_v2"}},
		"cuStreamUpdateCaptureDependencies": {{12030, "_v2"}},
		"cuStreamWaitValue32":               {{11070, "_v2"}},
		"cuStreamWaitValue64":               {{11070, "_v2"}},
		"cuStreamWriteValue32":              {{11070, "_v2"}},
		"cuStreamWriteValue64":              {{11070, "_v2"}},
		"cuTexRefSetAddress2D":              {{4010, "_v3"}},
	}
	wideSizes = revision{3020, "_v2"}
)

// plainName also keeps the search from reaching the C library.
var plainName = regexp.MustCompile(`^cu[A-Z][A-Za-z0-9]*$`)

// symbol returns the form of a function that a CUDA version has. Where a function
// uses the default stream, perThread asks for the form that takes it to be per thread.
func symbol(name string, version int32, perThread bool) uintptr {
	if !plainName.MatchString(name) {
		return 0
	}
	later, ok := revisions[name]
	if !ok {
		later = []revision{wideSizes}
	}
	flavours := []string{""}
	if perThread {
		flavours = []string{"_ptsz", "_ptds", ""}
	}
	for _, r := range append(slices.Clone(later), revision{}) {
		for _, flavour := range flavours {
			if p := ownSymbol(name + r.suffix + flavour); p != 0 && version >= r.since {
				return p
			}
		}
	}
	return 0
}

func ownSymbol(name string) uintptr {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return uintptr(C.own_symbol(text))
}

// Under per-thread compilation, cuda.h itself turns the default flags into perThread.
//
//export goGetProcAddress_v2
func goGetProcAddress_v2(name *byte, function *uintptr, version int32, flags uint64, status *int32) result {
	const found, notFound, perThread = 0, 1, 2
	if name == nil || function == nil || version > emu.Version || flags > perThread {
		return result(driver.ErrInvalidValue)
	}
	core.StoreIfWanted(status, found)
	if *function = symbol(core.GoString(name), version, flags == perThread); *function == 0 {
		core.StoreIfWanted(status, notFound)
	}
	return result(driver.Success)
}

//export goGetProcAddress
func goGetProcAddress(name *byte, function *uintptr, version int32, flags uint64) result {
	r := goGetProcAddress_v2(name, function, version, flags, nil)
	if r == result(driver.Success) && *function == 0 {
		return result(driver.ErrNotFound)
	}
	return r
}

//export goGetErrorName
func goGetErrorName(code int32, name *uintptr) result {
	return errorText(code, name, func(name string) string { return name })
}

//export goGetErrorString
func goGetErrorString(code int32, description *uintptr) result {
	return errorText(code, description, func(name string) string {
		if driver.Code(code) == driver.Success {
			return "no error"
		}
		return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "CUDA_ERROR_"), "_", " "))
	})
}

func errorText(code int32, out *uintptr, fromName func(string) string) result {
	name := driver.Code(code).Error()
	if out == nil || !strings.HasPrefix(name, "CUDA_") {
		core.StoreIfWanted(out, 0)
		return result(driver.ErrInvalidValue)
	}
	*out = core.LastingText(fromName(name))
	return result(driver.Success)
}
