package testenv

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// prebuiltVariable names a folder laid out like build/. When it is set nothing
// is built, so a compiled test runs where there is no checkout and no Go.
const prebuiltVariable = "CUASYNC_TEST_PREBUILT"

var (
	findRoot = sync.OnceValues(func() (string, error) {
		out, err := exec.Command("go", "env", "GOMOD").Output()
		return filepath.Dir(strings.TrimSpace(string(out))), err
	})
	makeCommand = maker("command")
	makeRuntime = maker("runtime")
	makeDriver  = maker("driver")
)

// Root returns the top folder of the checkout.
func Root(tb testing.TB) string {
	tb.Helper()
	root, err := findRoot()
	if err != nil {
		tb.Fatalf("finding the checkout: %v", err)
	}
	return root
}

// Runtime builds libcuasync.so and returns its path. The links
// libmlir_async_runtime.so and libmlir_cuda_runtime.so lie beside it.
func Runtime(tb testing.TB) string {
	tb.Helper()
	return built(tb, makeRuntime, "lib/libcuasync.so")
}

// Driver builds the emulated libcuda.so.1 and returns its path.
func Driver(tb testing.TB) string {
	tb.Helper()
	return built(tb, makeDriver, "lib/cuasync/libcuda.so.1")
}

// DriverEnv returns the variables to append to a child's environment so that it
// uses the NVIDIA back end over the emulated driver.
func DriverEnv(tb testing.TB) []string {
	tb.Helper()
	return []string{"CUASYNC_BACKEND=cuda", "LD_LIBRARY_PATH=" + filepath.Dir(Driver(tb))}
}

// Command builds the cuasync command and its runtime, and returns its path.
func Command(tb testing.TB) string {
	tb.Helper()
	Runtime(tb)
	return built(tb, makeCommand, "bin/cuasync")
}

func built(tb testing.TB, build func() error, name string) string {
	tb.Helper()
	if folder := os.Getenv(prebuiltVariable); folder != "" {
		return filepath.Join(folder, name)
	}
	for _, program := range []string{"make", "gcc", "flock"} {
		Program(tb, program)
	}
	if err := build(); err != nil {
		tb.Fatal(err)
	}
	return filepath.Join(Root(tb), "build", name)
}

// maker returns a function that makes the target once in this process. The lock
// keeps the tests of several packages from writing one file together.
func maker(target string) func() error {
	return sync.OnceValue(func() error {
		root, err := findRoot()
		if err != nil {
			return err
		}
		cmd := exec.Command("flock", "Makefile", "make", target)
		cmd.Dir = root
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("make %s: %w\n%s", target, err, out)
		}
		return dependOnSources(root)
	})
}

// dependOnSources opens every source folder. Go's test cache records that, and
// so does not replay a result after a change to code that only make compiles.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == ".git" || path == filepath.Join(root, "build")) {
			return fs.SkipDir
		}
		return err
	})
}
