// Package image answers questions about a module's PTX, fatbin or cubin without loading it.
package image

import (
	"maps"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/nvidia"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/trace/symbol"
)

// namesInMessage is how many kernels a message lists.
const namesInMessage = 8

// variableSections are where ptxas puts the .global and .const variables of a cubin.
var variableSections = []string{".nv.global", ".nv.global.init", ".nv.constant3"}

// Stateless reports whether an image is known to have no variable that could change, so
// that two loads of it cannot be told apart. The host can change any, unless they are private.
func Stateless(image string, private bool, info *driver.Info) bool {
	if ptx.IsCubin(image) {
		return !slices.ContainsFunc(variableSections, func(name string) bool { return strings.Contains(image, name+"\x00") })
	}
	m, err := ptx.Load([]byte(image), info.SM())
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

// KernelNames is empty if the image cannot be read.
func KernelNames(image []byte) []string {
	kernels, _ := nvidia.KernelParams(image)
	return slices.Sorted(maps.Keys(kernels))
}

// KernelsOf names an image's kernels as part of a message, if they are known.
func KernelsOf(image []byte) string {
	names := KernelNames(image)
	if len(names) == 0 {
		return ""
	}
	if len(names) > namesInMessage {
		names = append(names[:namesInMessage], "...")
	}
	return " (its kernels: " + strings.Join(names, ", ") + ")"
}

// Sources gives each function's place in the program that it was compiled from, as far as the
// PTX says. The result is never nil.
func Sources(image []byte, info *driver.Info) map[string]string {
	sources := map[string]string{}
	if m, err := ptx.Load(image, info.SM()); err == nil {
		for _, f := range m.Functions {
			sources[f.Name] = firstLine(m, f)
		}
	}
	return sources
}

func firstLine(m *ptx.Module, f *ptx.Function) string {
	for i := range f.Body {
		at := f.Body[i].Source
		if at.Caller != 0 {
			at = m.Callers[at.Caller-1]
		}
		if at.Line != 0 {
			return symbol.Source(m.Files[at.File], int(at.Line))
		}
	}
	return ""
}
