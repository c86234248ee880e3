// Package kernel loads a PTX module for the emulator. The packages below it do everything
// between the module's text and a finished launch.
//
// Loading:
//   - ptx parses text, fatbins and cubins.
//   - decode gives each register its place, and turns each instruction into steps.
//   - isa and the packages below it hold the meaning of each instruction, a family to a file.
//   - ir is the typed form of the steps, from which both engines work.
//
// Running:
//   - simt schedules warps, blocks and clusters.
//   - interpret and vector are the interpreter's arithmetic, in Go and in assembly.
//   - native compiles a kernel with LLVM, and engine decides when.
//   - space lays out a kernel's addresses, and access checks each use of one.
//   - check finds races, reads of unwritten memory and undefined values, and defines the reports.
//
// The rest are small libraries: fp, matrix, tensormap and printf compute, raw and atomic128 touch
// the host's memory, and kerneltest serves the tests.
package kernel
