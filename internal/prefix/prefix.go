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

// CUDA returns the prefixes to search for a CUDA toolkit, best first. If the
// environment names one, that is the only one, and named is true.
func CUDA() (prefixes []string, named bool) {
	if root := cmp.Or(os.Getenv("CUDA_ROOT"), os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH")); root != "" {
		return []string{root}, true
	}
	prefixes = []string{os.Getenv("CONDA_PREFIX"), Of("ptxas"), "/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda", Cached("cuda")}
	return slices.DeleteFunc(prefixes, func(p string) bool { return p == "" }), false
}
