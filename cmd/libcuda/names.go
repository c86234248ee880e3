package main

// #include <stdlib.h>
// #include "host.h"
import "C"

import (
	"regexp"
	"strings"
	"sync"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// revision is a later form of a function, and the CUDA version that brought it.
type revision struct {
	since  int32
	suffix string
}

// revisions lists them newest first. Any other function with a _v2 got it when
// sizes became 64 bits wide.
var (
	revisions = map[string][]revision{
		"cuCtxCreate":                {{12050, "_v4"}, {11040, "_v3"}, wideSizes},
		"cuCtxDestroy":               {{4000, "_v2"}},
		"cuCtxPopCurrent":            {{4000, "_v2"}},
		"cuCtxPushCurrent":           {{4000, "_v2"}},
		"cuDeviceGetUuid":            {{11040, "_v2"}},
		"cuDevicePrimaryCtxRelease":  {{11000, "_v2"}},
		"cuDevicePrimaryCtxReset":    {{11000, "_v2"}},
		"cuDevicePrimaryCtxSetFlags": {{11000, "_v2"}},
		"cuEventDestroy":             {{4000, "_v2"}},
		"cuEventElapsedTime":         {{12080, "_v2"}},
		"cuGetProcAddress":           {{12000, "_v2"}},
		"cuGraphExecUpdate":          {{12000, "_v2"}},
		"cuGraphInstantiate":         {{12000, "WithFlags"}, {11000, "_v2"}},
		"cuLinkAddData":              {{6050, "_v2"}},
		"cuLinkAddFile":              {{6050, "_v2"}},
		"cuLinkCreate":               {{6050, "_v2"}},
		"cuMemAdvise":                {{12020, "_v2"}},
		"cuMemHostRegister":          {{6050, "_v2"}},
		"cuMemPrefetchAsync":         {{12020, "_v2"}},
		"cuStreamBeginCapture":       {{10010, "_v2"}},
		"cuStreamDestroy":            {{4000, "_v2"}},
	}
	wideSizes = revision{3020, "_v2"}
)

// plainName also keeps the search from reaching the C library.
var plainName = regexp.MustCompile(`^cu[A-Z][A-Za-z0-9]*$`)

func symbol(name string, version int32) unsafe.Pointer {
	if !plainName.MatchString(name) {
		return nil
	}
	later, ok := revisions[name]
	if !ok {
		later = []revision{wideSizes}
	}
	for _, r := range append(later[:len(later):len(later)], revision{}) {
		if version < r.since {
			continue
		}
		text := C.CString(name + r.suffix)
		p := C.own_symbol(text)
		C.free(unsafe.Pointer(text))
		if p != nil {
			return p
		}
	}
	return nil
}

// Every flavour of default stream gets the legacy form, which orders no less.
//
//export goGetProcAddress_v2
func goGetProcAddress_v2(name *byte, function *unsafe.Pointer, version int32, flags uint64, status *int32) result {
	const found, notFound, perThreadStream = 0, 1, 2
	if name == nil || function == nil || version > emu.Version || flags > perThreadStream {
		return result(driver.ErrInvalidValue)
	}
	storeIfWanted(status, found)
	if *function = symbol(goString(name), version); *function == nil {
		storeIfWanted(status, notFound)
	}
	return result(driver.Success)
}

//export goGetProcAddress
func goGetProcAddress(name *byte, function *unsafe.Pointer, version int32, flags uint64) result {
	r := goGetProcAddress_v2(name, function, version, flags, nil)
	if r == result(driver.Success) && *function == nil {
		return result(driver.ErrNotFound)
	}
	return r
}

//export goGetErrorName
func goGetErrorName(code int32, name **C.char) result {
	return errorText(code, name, func(name string) string { return name })
}

//export goGetErrorString
func goGetErrorString(code int32, description **C.char) result {
	return errorText(code, description, func(name string) string {
		if driver.Code(code) == driver.Success {
			return "no error"
		}
		return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(name, "CUDA_ERROR_"), "_", " "))
	})
}

// errorTexts maps strings to C copies, which callers may keep for ever.
var errorTexts sync.Map

func errorText(code int32, out **C.char, fromName func(string) string) result {
	name := driver.Code(code).Error()
	if out == nil || !strings.HasPrefix(name, "CUDA_") {
		storeIfWanted(out, nil)
		return result(driver.ErrInvalidValue)
	}
	text := fromName(name)
	kept, ok := errorTexts.Load(text)
	if !ok {
		kept, _ = errorTexts.LoadOrStore(text, C.CString(text))
	}
	*out = kept.(*C.char)
	return result(driver.Success)
}
