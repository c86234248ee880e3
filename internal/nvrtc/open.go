//go:build linux

package nvrtc

// #cgo LDFLAGS: -ldl
// #include <stdlib.h>
// #include "calls.h"
import "C"

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/cuasync/cuasync/internal/prefix"
)

// sonames are NVRTC's file names in the releases that have all our functions.
var sonames = []string{"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"}

// library describes the opened NVRTC. A process has one.
type library struct {
	architectures []int    // in ascending order
	includes      []string // the folders of its toolkit's headers
}

var open = sync.OnceValues(func() (*library, error) {
	if err := openFirst(); err != nil {
		return nil, err
	}
	var count C.int
	if err := check(C.rtcGetNumSupportedArchs(&count)); err != nil {
		return nil, err
	}
	list := make([]C.int, count)
	if err := check(C.rtcGetSupportedArchs(unsafe.SliceData(list))); err != nil {
		return nil, err
	}
	lib := &library{includes: includesBeside(C.GoString(C.rtc_path()))}
	for _, architecture := range list {
		lib.architectures = append(lib.architectures, int(architecture))
	}
	return lib, nil
})

// openFirst tries each toolkit, and then the loader's own search path.
func openFirst() error {
	const advice = "install the CUDA toolkit or conda-forge's cuda-nvrtc, and set CUDA_ROOT to its prefix"
	prefixes, named := prefix.CUDA()
	for _, root := range prefixes {
		for _, folder := range []string{"lib64", "lib"} {
			for _, soname := range sonames {
				if path := filepath.Join(root, folder, soname); exists(path) {
					return openFile(path)
				}
			}
		}
	}
	if named {
		return fmt.Errorf("%w: %s has no libnvrtc; %s", ErrNoCompiler, prefixes[0], advice)
	}
	if !slices.ContainsFunc(sonames, func(soname string) bool { return openFile(soname) == nil }) {
		return fmt.Errorf("%w: none of %s was found; %s", ErrNoCompiler, strings.Join(sonames, ", "), advice)
	}
	return nil
}

func openFile(file string) error {
	var memory cStrings
	defer memory.free()
	if reason := C.rtc_open(memory.add(file)); reason != nil {
		defer C.free(unsafe.Pointer(reason))
		return fmt.Errorf("%w: %s", ErrNoCompiler, C.GoString(reason))
	}
	return nil
}

// includesBeside finds headers such as cuda_fp16.h, which NVRTC does not carry. A
// toolkit keeps them beside the folder of its libraries, and CUDA 13 moved some to cccl.
func includesBeside(libraryFile string) []string {
	resolved, err := filepath.EvalSymlinks(libraryFile)
	if err != nil {
		return nil
	}
	include := filepath.Join(resolved, "../../include")
	return slices.DeleteFunc([]string{include, filepath.Join(include, "cccl")}, func(folder string) bool { return !exists(folder) })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// target is the newest architecture of the library that a device can run. If the
// library has none so old, it is the device's own, which the compiler then refuses.
func (l *library) target(device int) int {
	for _, architecture := range slices.Backward(l.architectures) {
		if architecture <= device {
			return architecture
		}
	}
	return device
}
