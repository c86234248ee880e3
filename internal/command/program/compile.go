package program

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/cache"
	"github.com/cuasync/cuasync/internal/command/finish"
	"github.com/cuasync/cuasync/internal/command/lower"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

var triples = map[string]string{"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}

// compileAndLink returns the path of the finished file.
func (b *builder) compileAndLink(lowered *lower.Result, s start, linked []string) (string, error) {
	object := filepath.Join(b.scratch, "module.o")
	if err := b.compile(lowered, object); err != nil || b.Kind == Object {
		return object, err
	}
	return b.link(lowered, s, append([]string{b.startObject(), object}, linked...))
}

func (b *builder) startObject() string { return filepath.Join(b.scratch, "start.o") }

// compileStart writes the object with the C code that starts a program. Most programs
// start alike, so it has an entry of its own in the cache.
func (b *builder) compileStart(s start) error {
	object := b.startObject()
	key := cache.NewKey(slices.Concat([]string{s.source, cache.Stamp(b.Compiler[0]), cache.Processor()}, b.Compiler, s.flags)...)
	if code, ok := b.cache.Get(key); ok {
		return os.WriteFile(object, code, 0o600)
	}
	if _, err := b.Compiler.Run(b.ctx, b.scratch, s.source, append(s.flags, "-c", "-fPIC", "-x", "c", "-", "-o", object)...); err != nil {
		return b.source.Explain("compiling the start", err)
	}
	code, err := os.ReadFile(object)
	if err == nil {
		b.cache.Put(key, code)
	}
	return err
}

// compile writes an object file. Even at level 0 opt must run: it splits
// coroutines, which llc cannot compile.
func (b *builder) compile(lowered *lower.Result, object string) error {
	code, err := b.mlir.RunBefore(b.ctx, []string{"opt"}, finish.Text(lowered.Module, lowered.Exported), "mlir-translate", "--mlir-to-llvmir")
	if err != nil {
		return b.source.Explain("translation", err)
	}
	target := []string{fmt.Sprint("-O", b.OptLevel), "-mtriple=" + triples[runtime.GOARCH], "-mcpu=" + b.CPU, "-relocation-model=pic"}
	if code, err = b.mlir.RunBefore(b.ctx, []string{"llc"}, code, "opt", target...); err != nil {
		if failure, ok := errors.AsType[*toolchain.Failure](err); ok && strings.Contains(failure.Output, "is not a recognized processor") {
			return fmt.Errorf("LLVM knows no CPU named %q; llc -mcpu=help lists the names", b.CPU)
		}
		return b.source.Explain("optimization", err)
	}
	_, err = b.mlir.Run(b.ctx, code, "llc", append(target, "-filetype=obj", "-o", object)...)
	return b.source.Explain("code generation", err)
}
