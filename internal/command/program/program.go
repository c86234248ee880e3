// Package program compiles a lowered module and links it with the runtime.
package program

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

//go:embed start.c.txt
var startSource string

var triples = map[string]string{"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}

// Options say how a program is compiled and linked.
type Options struct {
	Entry    string   // the function to start at; empty to look for one
	OptLevel int      // 0 to 3
	CPU      string   // a value for LLVM's -mcpu; empty for any CPU
	Compiler []string // the C compiler's command
	Runtime  string   // the path of libcuasync.so
	Link     []string // more objects and libraries
}

// Build writes an executable.
func Build(ctx context.Context, mlir *toolchain.MLIR, lowered *lower.Result, output string, options Options) error {
	entry, err := entryFlags(lowered, options.Entry)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "cuasync")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	object := filepath.Join(scratch, "program.o")
	if err := compile(ctx, mlir, lowered, object, options); err != nil {
		return err
	}
	libraries, err := libraryFlags(mlir, options)
	if err != nil {
		return err
	}
	args := slices.Concat(options.Compiler[1:], entry,
		[]string{"-o", output, "-Wl,--wrap=main,--wrap=abort", "-x", "c", "-", "-x", "none", object}, libraries)
	_, err = toolchain.Run(ctx, startSource, options.Compiler[0], args...)
	return explainLink(lowered, err)
}

// compile writes an object file. Even at level 0 opt must run: it splits
// coroutines, which llc cannot compile.
func compile(ctx context.Context, mlir *toolchain.MLIR, lowered *lower.Result, object string, options Options) error {
	code, err := mlir.Run(ctx, lowered.Module.String(), "mlir-translate", "--mlir-to-llvmir")
	if err != nil {
		return lowered.Source.Explain("translation", err)
	}
	target := []string{fmt.Sprint("-O", options.OptLevel), "-mtriple=" + triples[runtime.GOARCH], "-mcpu=" + options.CPU, "-relocation-model=pic"}
	if code, err = mlir.Run(ctx, code, "opt", target...); err != nil {
		if failure, ok := errors.AsType[*toolchain.Failure](err); ok && strings.Contains(failure.Output, "is not a recognized processor") {
			return fmt.Errorf("LLVM knows no CPU named %q; llc -mcpu=help lists the names", options.CPU)
		}
		return lowered.Source.Explain("optimization", err)
	}
	_, err = mlir.Run(ctx, code, "llc", append(target, "-filetype=obj", "-o", object)...)
	return lowered.Source.Explain("code generation", err)
}

// libraryFlags links the libraries that the program uses, and records where they
// are. It asks for the older kind of search path, which also serves the libraries'
// own dependencies when MLIR is unpacked outside the system's folders.
func libraryFlags(mlir *toolchain.MLIR, options Options) ([]string, error) {
	files := append(slices.Clone(options.Link), options.Runtime)
	for _, name := range []string{"mlir_runner_utils", "mlir_c_runner_utils", "mlir_float16_utils"} {
		if path := mlir.Library(name); path != "" {
			files = append(files, path)
		}
	}
	flags := []string{"-Wl,--as-needed,--disable-new-dtags,--allow-shlib-undefined"}
	for _, file := range files {
		path, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		flags = append(flags, path, "-Xlinker", "-rpath="+filepath.Dir(path))
	}
	return append(flags, "-lm"), nil
}

var undefinedSymbol = regexp.MustCompile("undefined (?:reference to [`']|symbol: )([^'\n]+)")

// explainLink points at the use of a function that nothing defines.
func explainLink(lowered *lower.Result, err error) error {
	failure, ok := errors.AsType[*toolchain.Failure](err)
	if !ok {
		return err
	}
	match := undefinedSymbol.FindStringSubmatch(failure.Output)
	if match == nil {
		return lowered.Source.Explain("linking", failure)
	}
	name := strings.TrimPrefix(match[1], "_mlir_ciface_")
	use := lowered.Module.Find(func(op *mlirtext.Op) bool { return op.Mentions("@"+name+",") || op.Mentions("@"+name+"}") })
	e := lowered.Source.Errorf(use.Location(), "no library defines %s", match[1])
	e.Tool, e.Cause = failure, "name its object file or library with --link"
	if strings.HasPrefix(name, "mgpu") {
		e.Cause = "cuasync does not implement MLIR's wrappers for cuSPARSE and cuSPARSELt"
	}
	return e
}
