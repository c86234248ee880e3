package cuda

import (
	"cmp"
	"io"

	"github.com/cuasync/cuasync/internal/driver/nvidia"
	"github.com/cuasync/cuasync/internal/nvrtc"
)

// CompileOptions adjusts [Compile]. The zero value suits most kernels.
type CompileOptions struct {
	// File names the source in the compiler's messages. The default is "kernel.cu".
	File string
	// Device is the device to compile for. If it is nil, the PTX is for compute
	// capability 7.5 and later.
	Device *Device
	// Names lists C++ expressions for kernels and variables, such as "scale<float>".
	// The compiler instantiates those that are templates, and [Module.Kernel] and
	// [Global] find each by the same text.
	Names []string
	// Headers holds the contents of files that the source includes, by name. The
	// toolkit's own, such as cuda_fp16.h, are found if they are installed.
	Headers map[string]string
	// Flags are NVRTC's options, such as "-DTILE=16" or "-lineinfo". An architecture,
	// such as "-arch=compute_90a", wins over Device.
	Flags []string
	// Warnings, if not nil, takes the log of a compilation that succeeds.
	Warnings io.Writer
}

// portableArchitecture is the oldest that CUDA 13 can compile for.
const portableArchitecture = 75

// Compile translates CUDA C++ to PTX for [Device.LoadModule], and blocks meanwhile.
// The PTX is self-contained, so it may be saved and loaded where there is no compiler.
//
// Compile uses NVIDIA's NVRTC library, which needs cgo and Linux but no GPU. It looks in the
// toolkit that CUDA_ROOT, CUDA_HOME or CUDA_PATH names, or else in the usual places. The error
// is [ErrNoCompiler] if NVRTC is not there. If NVRTC refuses the source, the error matches
// [ErrCompile] and holds the compiler's log.
func Compile(source string, o CompileOptions) ([]byte, error) {
	in := nvrtc.Input{
		File: cmp.Or(o.File, "kernel.cu"), Source: source, Headers: o.Headers, Names: o.Names, Flags: o.Flags,
		Architecture: portableArchitecture,
	}
	if o.Device != nil {
		info := o.Device.Info()
		in.Architecture = 10*info.Major + info.Minor
	}
	nvidia.NoteEarlierUser()
	out, err := nvrtc.Compile(&in)
	if err != nil {
		return nil, err
	}
	if o.Warnings != nil && out.Log != "" {
		if _, err := io.WriteString(o.Warnings, out.Log); err != nil {
			return nil, err
		}
	}
	return appendAliases(out.PTX, o.Names, out.Symbols), nil
}
