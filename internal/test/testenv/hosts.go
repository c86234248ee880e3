package testenv

import (
	"path/filepath"
	"testing"
)

// SparseRoot returns $SPARSE_ROOT, a conda-forge prefix with the headers of cuSPARSE
// and with cuSPARSELt.
func SparseRoot(tb testing.TB) string {
	tb.Helper()
	return prefixIn(tb, "SPARSE_ROOT", "include/cusparseLt.h")
}

// Python returns the interpreter of $PYTHON_ROOT, a conda-forge prefix with MLIR's
// bindings and pytest.
func Python(tb testing.TB) string {
	tb.Helper()
	return filepath.Join(prefixIn(tb, "PYTHON_ROOT", "bin/pytest"), "bin/python")
}
