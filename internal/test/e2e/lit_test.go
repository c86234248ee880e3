package e2e

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/lit"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

type litProgram struct {
	name, path string
	lit.Directives
}

// litPrograms returns the programs with RUN lines under the checkout's folders.
func litPrograms(t *testing.T, folders ...string) []litProgram {
	var programs []litProgram
	root := testenv.Root(t)
	for _, folder := range folders {
		err := filepath.WalkDir(filepath.Join(root, folder), func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) == ".mlir" {
				programs = append(programs, readLit(t, strings.TrimPrefix(path, root+"/"), path))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	programs = slices.DeleteFunc(programs, func(p litProgram) bool { return p.Script == "" })
	if len(programs) == 0 {
		t.Fatalf("no programs under %v", folders)
	}
	return programs
}

func readLit(t *testing.T, name, path string) litProgram {
	directives, err := lit.Parse(readFile(t, path))
	if err != nil {
		t.Errorf("%s: %v", name, err)
	}
	return litProgram{name, path, directives}
}

func (p litProgram) usesGPU() bool { return strings.Contains(p.Script, "%mlir_cuda_runtime") }

// substitutions name shell variables, so that no path is parsed as a command.
var substitutions = strings.NewReplacer(
	"%gpu_compilation_format", "isa",
	"%mlir_async_runtime", `"$LIBDIR/libmlir_async_runtime.so"`,
	"%mlir_cuda_runtime", `"$LIBDIR/libmlir_cuda_runtime.so"`,
	"%mlir_runner_utils", `"$RUNNER_UTILS"`,
	"%mlir_c_runner_utils", `"$C_RUNNER_UTILS"`,
	"%s", `"$SOURCE"`,
	"%S", `"${SOURCE%/*}"`,
	"%t", `"$PWD/scratch"`,
	"%%", "%",
)

// run executes the RUN lines with the MLIR under a prefix. Tools in the first
// folders take the place of that MLIR's.
func (p litProgram) run(t *testing.T, prefix string, first, env []string) {
	if slices.Contains(p.Requires, lit.Toolkit) {
		testenv.CUDARoot(t)
	}
	library := func(name string) string {
		paths, _ := filepath.Glob(filepath.Join(prefix, "lib", name+".so*"))
		if len(paths) == 0 {
			testenv.Missing(t, "%s has no %s", prefix, name)
		}
		return paths[0]
	}
	shell(t, t.TempDir(), substitutions.Replace(p.Script), append([]string{
		onPath(slices.Concat(first, []string{filepath.Join(prefix, "bin"), filepath.Dir(testenv.LLVMTool(t, "FileCheck"))})...),
		"LLVM=" + prefix,
		"SOURCE=" + p.path,
		"LIBDIR=" + filepath.Dir(testenv.Runtime(t)),
		"RUNNER_UTILS=" + library("libmlir_runner_utils"),
		"C_RUNNER_UTILS=" + library("libmlir_c_runner_utils"),
	}, env...)...)
}
