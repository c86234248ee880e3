// Package testenv gives tests the outside tools and the built files that they
// need. A missing tool skips the test with the reason; with CI=true it fails.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing ends a test that lacks something it needs.
func Missing(tb testing.TB, format string, args ...any) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatalf(format, args...)
	}
	tb.Skipf(format, args...)
}

// Program returns the path of a program on PATH.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, "%s is not on PATH", name)
	}
	return path
}

// LLVM returns the prefix of MLIR and LLVM 22, which $LLVM overrides.
func LLVM(tb testing.TB) string {
	tb.Helper()
	prefix := cmp.Or(os.Getenv("LLVM"), "/usr/lib/llvm-22")
	existing(tb, prefix, "bin/mlir-opt", "LLVM")
	return prefix
}

// LLVMTool returns the path of a program such as mlir-opt, FileCheck or clang.
func LLVMTool(tb testing.TB, name string) string {
	tb.Helper()
	return existing(tb, LLVM(tb), "bin/"+name, "LLVM")
}

// OlderLLVM returns the prefix of an older MLIR, from $LLVM19 or $LLVM16.
func OlderLLVM(tb testing.TB, major string) string {
	tb.Helper()
	return prefixIn(tb, "LLVM"+major, "bin/mlir-opt")
}

// CUDARoot returns $CUDA_ROOT, a conda-forge CUDA 12.9 prefix.
func CUDARoot(tb testing.TB) string {
	tb.Helper()
	return prefixIn(tb, "CUDA_ROOT", "bin/ptxas")
}

// CUDAFile returns the path of a file under [CUDARoot], such as "bin/ptxas".
func CUDAFile(tb testing.TB, name string) string {
	tb.Helper()
	return existing(tb, CUDARoot(tb), name, "CUDA_ROOT")
}

func prefixIn(tb testing.TB, variable, witness string) string {
	tb.Helper()
	prefix := os.Getenv(variable)
	if prefix == "" {
		Missing(tb, "%s is not set; see make test", variable)
	}
	existing(tb, prefix, witness, variable)
	return prefix
}

func existing(tb testing.TB, prefix, name, variable string) string {
	tb.Helper()
	path := filepath.Join(prefix, name)
	if _, err := os.Stat(path); err != nil {
		Missing(tb, "%s is missing; run make test, or set %s", path, variable)
	}
	return path
}
