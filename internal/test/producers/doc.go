// Package producers holds only tests. They compile kernels with MLIR, clang, NVRTC
// and nvcc, run the result on the emulator, and compare it with the host.
package producers
