package program

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/cache"
	"github.com/cuasync/cuasync/internal/command/lower"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// isSource reports whether the C compiler would preprocess and compile a linked file.
func isSource(path string) bool {
	return slices.Contains([]string{".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".CPP", ".S", ".sx"}, filepath.Ext(path))
}

// runOnSource runs the C compiler on a linked file, which may include cuasync.h.
func (b *builder) runOnSource(path string, flags ...string) (string, error) {
	include := filepath.Join(filepath.Dir(b.Runtime), "../include")
	out, err := b.Compiler.Run(b.ctx, b.scratch, "", append(flags, fmt.Sprint("-O", b.OptLevel), "-fPIC", "-I", include, path)...)
	return out, b.source.Explain("compiling "+filepath.Base(path), err)
}

// content returns text that changes with a linked file, and with the headers of a C file.
func (b *builder) content(path string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	if isSource(path) {
		if err := b.makeScratch(); err != nil {
			return "", err
		}
		return b.runOnSource(path, "-E")
	}
	kind := elfType(path)
	if kind == elf.ET_DYN { // its code is not copied
		return cache.Stamp(path), nil
	}
	content, err := os.ReadFile(path)
	if kind != elf.ET_REL && !bytes.HasPrefix(content, []byte("!<arch>\n")) {
		b.cache = cache.Cache{} // a thin archive or a linker script names files that only the linker finds
	}
	return string(content), err
}

func elfType(path string) elf.Type {
	file, err := elf.Open(path)
	if err != nil {
		return elf.ET_NONE
	}
	defer file.Close()
	return file.Type
}

// compileLinked returns the paths of the linked files, with objects for the C files.
func (b *builder) compileLinked() ([]string, error) {
	var paths []string
	for i, file := range b.Link {
		path, err := filepath.Abs(file)
		if err == nil && isSource(path) {
			object := filepath.Join(b.scratch, fmt.Sprint(i, "-", filepath.Base(path), ".o"))
			_, err = b.runOnSource(path, "-c", "-o", object)
			path = object
		}
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// definesMain reports whether a file is an object with a main function.
func definesMain(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	symbols, _ := file.Symbols()
	return file.Type == elf.ET_REL && slices.ContainsFunc(symbols, func(s elf.Symbol) bool {
		return s.Name == "main" && s.Section != elf.SHN_UNDEF
	})
}

// libraries returns the runtime and MLIR's libraries for printing.
func (b *builder) libraries() []string {
	files := []string{b.Runtime}
	for _, name := range []string{"mlir_runner_utils", "mlir_c_runner_utils", "mlir_float16_utils"} {
		if path := b.mlir.Library(name); path != "" {
			files = append(files, path)
		}
	}
	return files
}

// link links the files with the libraries that they use, and records where those
// are. It asks for the older kind of search path, which also serves the libraries'
// own dependencies when MLIR is unpacked outside the system's folders.
func (b *builder) link(lowered *lower.Result, s start, files []string) (string, error) {
	output := filepath.Join(b.scratch, "program")
	args := []string{"-o", output, "-Wl,--wrap=abort,--as-needed,--disable-new-dtags,--allow-shlib-undefined"}
	if b.Kind == Shared {
		args = append(args, "-shared", "-Wl,-Bsymbolic")
	} else if s.replacesMain {
		args = append(args, "-Wl,--wrap=main")
	}
	for _, path := range append(files, b.libraries()...) {
		if args = append(args, path); filepath.Dir(path) != b.scratch {
			args = append(args, "-Xlinker", "-rpath="+filepath.Dir(path))
		}
	}
	_, err := b.Compiler.Run(b.ctx, b.scratch, "", append(args, "-lm")...)
	return output, explainLink(lowered, err)
}

var (
	undefinedSymbol = regexp.MustCompile("undefined (?:reference to [`']|symbol: )([^'\n]+)")
	repeatedSymbol  = regexp.MustCompile("(?:multiple definition of [`']|duplicate symbol: )([^'\n]+)")
)

// explainLink points at the use of a function that nothing defines.
func explainLink(lowered *lower.Result, err error) error {
	failure, ok := errors.AsType[*toolchain.Failure](err)
	if !ok {
		return err
	}
	if match := repeatedSymbol.FindStringSubmatch(failure.Output); match != nil {
		e := lowered.Source.Errorf(mlirtext.Location{}, "%s is defined twice, in the module or in the linked files", match[1])
		e.Tool = failure
		return e
	}
	match := undefinedSymbol.FindStringSubmatch(failure.Output)
	if match == nil {
		return lowered.Source.Explain("linking", failure)
	}
	name := strings.TrimPrefix(match[1], "_mlir_ciface_")
	use := lowered.Module.Find(func(op *mlirtext.Op) bool { return op.Callee() == name })
	e := lowered.Source.Errorf(use.Location(), "no library defines %s", match[1])
	e.Tool, e.Cause = failure, "name its object file or library with --link"
	return e
}
