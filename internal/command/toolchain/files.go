package toolchain

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cuasync/cuasync/internal/prefix"
)

// ErrNoLibdevice says how to get NVIDIA's library of device math functions.
var ErrNoLibdevice = errors.New("libdevice was not found: install the CUDA toolkit or conda-forge's cuda-nvvm-tools, and set CUDA_ROOT to its prefix")

// FindToolkit returns the prefix of a CUDA toolkit that has libdevice, or
// [ErrNoLibdevice]. One that the environment names is the only one searched.
func FindToolkit() (string, error) {
	roots, _ := prefix.CUDA()
	for _, root := range roots {
		if exists(Libdevice(root)) {
			return filepath.Abs(root)
		}
	}
	return "", ErrNoLibdevice
}

// Libdevice returns where a CUDA toolkit keeps libdevice.
func Libdevice(toolkit string) string {
	return filepath.Join(toolkit, "nvvm/libdevice/libdevice.10.bc")
}

// FindCompiler returns the C compiler that links programs: the words of $CC, or cc.
func FindCompiler() (Compiler, error) {
	words := strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CC")), "cc"))
	path, err := exec.LookPath(words[0])
	if err != nil {
		return nil, fmt.Errorf("the C compiler %s was not found: install gcc, or set CC", words[0])
	}
	return append([]string{path}, words[1:]...), nil
}

// Installed returns the path of a file in the prefix that holds the running
// command, such as "lib/libcuasync.so".
func Installed(name string) (string, error) {
	command, err := os.Executable()
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(command), "..", name)
	if !exists(path) {
		return "", fmt.Errorf("%s is missing: keep the command in the folder that make build, make install or make dist made", path)
	}
	return path, nil
}

// FindRuntime returns the path of libcuasync.so.
func FindRuntime() (string, error) { return Installed("lib/libcuasync.so") }
