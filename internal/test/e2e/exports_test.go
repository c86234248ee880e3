package e2e

import (
	"debug/elf"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

func exports(t *testing.T, library string) []string {
	file, err := elf.Open(library)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, symbol := range symbols {
		if symbol.Section != elf.SHN_UNDEF {
			names = append(names, symbol.Name)
		}
	}
	return names
}

// without returns the names that others lacks.
func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func TestExportsMatchTheHeader(t *testing.T) {
	t.Parallel()
	header := readFile(t, filepath.Join(testenv.Root(t), "include/cuasync.h"))
	var declared []string
	for _, match := range regexp.MustCompile(`(?m)^\w+ \*?(\w+)\(`).FindAllStringSubmatch(header, -1) {
		declared = append(declared, match[1])
	}
	exported := exports(t, testenv.Runtime(t))
	if missing := without(declared, exported); len(missing) > 0 {
		t.Errorf("declared but not exported: %v", missing)
	}
	if extra := without(exported, declared); len(extra) > 0 {
		t.Errorf("exported but not declared: %v", extra)
	}
}

// TestExportsCoverTheLowerings takes the functions that MLIR can call from the
// strings in its own library.
func TestExportsCoverTheLowerings(t *testing.T) {
	t.Parallel()
	emitted := regexp.MustCompile(`\w+`).FindAllString(shell(t, testenv.LLVM(t),
		`LC_ALL=C grep -ahoE 'mlirAsyncRuntim\w+|\bmgpu[A-Z]\w+' lib/libMLIR.so* | sort -u`), -1)
	for _, witness := range []string{"mlirAsyncRuntimGetNumWorkerThreads", "mgpuLaunchClusterKernel", "mgpuTensorMapEncodeTiledMemref"} {
		if !slices.Contains(emitted, witness) {
			t.Fatalf("the search missed %s; it found %v", witness, emitted)
		}
	}
	if missing := without(emitted, exports(t, testenv.Runtime(t))); len(missing) > 0 {
		t.Errorf("MLIR can call these, but they are not exported: %v", missing)
	}
}
