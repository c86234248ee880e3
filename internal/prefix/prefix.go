// Package prefix says where outside software may be installed. A prefix is a
// folder that holds bin and lib.
package prefix

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Of returns the prefix of a program on PATH, or "".
func Of(program string) string {
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return ""
	}
	return filepath.Dir(filepath.Dir(path))
}

// Cached returns the prefix where scripts/setup installs the named part, or "".
func Cached(name string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "cuasync", name)
}

// LLVM returns the prefixes to search for one of LLVM's programs, best first. If the
// environment names one, that is the only one.
func LLVM(program string) []string {
	if named := os.Getenv("LLVM"); named != "" {
		return []string{named}
	}
	prefixes := []string{"/usr/lib/llvm-22", Cached("llvm-22"), Of(program)}
	others, _ := filepath.Glob("/usr/lib/llvm-[0-9][0-9]")
	slices.Reverse(others)
	others = slices.DeleteFunc(others, func(prefix string) bool { return slices.Contains(prefixes, prefix) })
	return slices.DeleteFunc(append(prefixes, others...), func(prefix string) bool { return prefix == "" })
}

// CUDA returns the prefixes to search for a CUDA toolkit, best first. If the
// environment names one, that is the only one, and named is true.
func CUDA() (prefixes []string, named bool) {
	if root := cmp.Or(os.Getenv("CUDA_ROOT"), os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH")); root != "" {
		return []string{root}, true
	}
	prefixes = []string{os.Getenv("CONDA_PREFIX"), Of("ptxas"), "/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda", Cached("cuda")}
	return slices.DeleteFunc(prefixes, func(p string) bool { return p == "" }), false
}
