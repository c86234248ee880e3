// Package gorgonia lets a program built on gorgonia.org/cu use its own contexts,
// streams, events, functions and device pointers with the tokens and the launch
// path of package cuda. Nothing is copied, and the program goes on owning what it
// made: close the wrapper first, then destroy the original.
//
// The package is empty without the build tag gorgonia, because gorgonia.org/cu
// needs cuda.h from CUDA 12 to build and libcuda.so.1 to start.
package gorgonia
