package e2e

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/testenv"
)

// litProgram is a file in the style of LLVM's lit: its RUN lines check it, and its
// REQUIRES and UNSUPPORTED lines list the features that it needs and excludes.
type litProgram struct {
	name, path            string
	script                string
	requires, unsupported []string
}

var (
	directive = regexp.MustCompile(`(?m)^\s*// *(RUN|REQUIRES|UNSUPPORTED): *(.*?)\s*$`)
	features  = []string{"mlir22", "mlir19", "mlir16", "emulator", "driver", "compiled", "cuda-toolkit"}
)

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
	programs = slices.DeleteFunc(programs, func(p litProgram) bool { return p.script == "" })
	if len(programs) == 0 {
		t.Fatalf("no programs under %v", folders)
	}
	return programs
}

func readLit(t *testing.T, name, path string) litProgram {
	p := litProgram{name: name, path: path}
	for _, match := range directive.FindAllStringSubmatch(readFile(t, path), -1) {
		words := strings.Fields(strings.ReplaceAll(match[2], ",", " "))
		switch match[1] {
		case "RUN":
			p.script += match[2] + "\n"
		case "REQUIRES":
			p.requires = append(p.requires, words...)
		case "UNSUPPORTED":
			p.unsupported = append(p.unsupported, words...)
		}
	}
	for _, feature := range slices.Concat(p.requires, p.unsupported) {
		if !slices.Contains(features, feature) {
			t.Errorf("%s names the feature %q, which is none of %v", name, feature, features)
		}
	}
	return p
}

// suits reports whether the program may run where these features hold.
func (p litProgram) suits(present []string) bool {
	has := func(feature string) bool { return slices.Contains(present, feature) }
	lacks := func(feature string) bool { return !has(feature) && feature != "cuda-toolkit" }
	return !slices.ContainsFunc(p.requires, lacks) && !slices.ContainsFunc(p.unsupported, has)
}

func (p litProgram) usesGPU() bool { return strings.Contains(p.script, "%mlir_cuda_runtime") }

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
	if slices.Contains(p.requires, "cuda-toolkit") {
		testenv.CUDARoot(t)
	}
	library := func(name string) string {
		paths, _ := filepath.Glob(filepath.Join(prefix, "lib", name+".so*"))
		if len(paths) == 0 {
			testenv.Missing(t, "%s has no %s", prefix, name)
		}
		return paths[0]
	}
	shell(t, t.TempDir(), substitutions.Replace(p.script), append([]string{
		onPath(append(first, filepath.Join(prefix, "bin"), filepath.Dir(testenv.LLVMTool(t, "FileCheck")))...),
		"LLVM=" + prefix,
		"SOURCE=" + p.path,
		"LIBDIR=" + filepath.Dir(testenv.Runtime(t)),
		"RUNNER_UTILS=" + library("libmlir_runner_utils"),
		"C_RUNNER_UTILS=" + library("libmlir_c_runner_utils"),
	}, env...)...)
}
