// Package nvrtc compiles CUDA C++ to PTX with NVIDIA's NVRTC. The library is opened
// at first use, so building needs no CUDA toolkit.
package nvrtc

import "errors"

var (
	// ErrNoCompiler means that NVRTC could not be opened.
	ErrNoCompiler = errors.New("NVRTC is not available")
	// ErrCompile means that NVRTC refused the source or the flags.
	ErrCompile = errors.New("compilation failed")
)

// Input is what to compile.
type Input struct {
	File, Source string
	Headers      map[string]string // contents, by the name that #include gives
	Names        []string          // C++ expressions for kernels and variables
	Flags        []string
	// Architecture is the compute capability that must be able to run the result, as
	// 10*major + minor. An architecture among the flags wins over it.
	Architecture int
}

// Output is what a compilation made.
type Output struct {
	PTX     []byte
	Symbols []string // the name in the PTX for each of Input.Names
	Log     string   // warnings
}
