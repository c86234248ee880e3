package device

import (
	"maps"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/nvidia"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// variableSections are where ptxas puts the .global and .const variables of a cubin.
var variableSections = []string{".nv.global", ".nv.global.init", ".nv.constant3"}

// stateless reports whether an image is known to have no variable that could change, so
// that two loads of it cannot be told apart. The host can change any, unless they are private.
func stateless(image string, private bool, info *driver.Info) bool {
	if strings.HasPrefix(image, "\x7fELF") {
		return !slices.ContainsFunc(variableSections, func(name string) bool { return strings.Contains(image, name+"\x00") })
	}
	m, err := ptx.Load([]byte(image), 10*info.Major+info.Minor)
	if err != nil {
		return false
	}
	variables := slices.Clone(m.Variables)
	for _, f := range m.Functions {
		variables = append(variables, f.Variables...)
	}
	if !private {
		return !slices.ContainsFunc(variables, func(v *ptx.Variable) bool { return v.Space == ptx.Global || v.Space == ptx.Const })
	}
	return !slices.ContainsFunc(variables, pointsToGlobal) && !slices.ContainsFunc(m.Functions, mayWriteGlobals)
}

// kernelNames is empty if the image cannot be read.
func kernelNames(image []byte) []string {
	kernels, _ := nvidia.KernelParams(image)
	return slices.Sorted(maps.Keys(kernels))
}

// kernelsOf names an image's kernels as part of a message, if they are known.
func kernelsOf(image []byte) string {
	names := kernelNames(image)
	if len(names) == 0 {
		return ""
	}
	if len(names) > fewKernels {
		names = append(names[:fewKernels], "...")
	}
	return " (its kernels: " + strings.Join(names, ", ") + ")"
}
