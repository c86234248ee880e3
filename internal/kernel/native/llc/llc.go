package llc

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/cuasync/cuasync/internal/cache"
	"github.com/cuasync/cuasync/internal/kernel/native"
	"github.com/cuasync/cuasync/internal/kernel/native/codegen"
	"github.com/cuasync/cuasync/internal/prefix"
)

// Compiler is an installed llc. Goroutines may share it.
type Compiler struct {
	Path  string
	cache cache.Cache
	turns chan struct{} // bounds the child processes
}

// oldestLLVM is the first version that the tests use.
const oldestLLVM = 19

const cacheBytes = 256 << 20

// Find returns the llc under $LLVM, or else the first in the usual places. It runs nothing.
func Find() (*Compiler, error) {
	if !native.Supported {
		return nil, errors.New("kernels are compiled only for x86-64 processors with AVX2")
	}
	prefixes := prefix.LLVM("llc")
	for _, folder := range prefixes {
		if path, err := exec.LookPath(filepath.Join(folder, "bin", "llc")); err == nil {
			return NewCompiler(path), nil
		}
	}
	if os.Getenv("LLVM") != "" {
		return nil, fmt.Errorf("LLVM is set, but %s has no bin/llc", prefixes[0])
	}
	return nil, fmt.Errorf("llc was not found; install LLVM %d or later, or set LLVM to its prefix", oldestLLVM)
}

// NewCompiler returns the compiler at a path.
func NewCompiler(path string) *Compiler {
	return &Compiler{Path: path, cache: cache.Open("kernels", cacheBytes), turns: make(chan struct{}, max(runtime.NumCPU()/2, 1))}
}

// flags ask for AVX2 at most, as the code is written for vectors of 8 lanes. The passes that are turned off take
// much of the time, and find nothing to do in code that comes in a good order.
var flags = []string{
	"-O2", "-mtriple=x86_64-unknown-linux-gnu", "-mcpu=x86-64-v3", "-relocation-model=pic", "-filetype=obj",
	"-enable-misched=false", "-disable-machine-licm", "-disable-machine-sink",
	"-o", "-",
}

// object returns the object file of a module.
func (c *Compiler) object(module string, cachedOnly bool) ([]byte, error) {
	key := cache.NewKey(module, strings.Join(flags, " "), cache.Stamp(c.Path))
	if object, ok := c.cache.Get(key); ok {
		return object, nil
	}
	if cachedOnly {
		return nil, ErrNotCached
	}
	c.turns <- struct{}{}
	defer func() { <-c.turns }()
	var complaints strings.Builder
	command := exec.Command(c.Path, flags...)
	command.Stdin, command.Stderr = strings.NewReader(module), &complaints
	object, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s failed: %w: %s", c.Path, err, complaints.String())
	}
	if strings.Contains(complaints.String(), "stack frame size") {
		return nil, codegen.ErrUnfit
	}
	if _, err := elf.NewFile(bytes.NewReader(object)); err != nil {
		return nil, fmt.Errorf("%s made no object file: %w", c.Path, err)
	}
	c.cache.Put(key, object)
	return object, nil
}
