package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/command/lower"
	"github.com/cuasync/cuasync/internal/command/program"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// building holds the flags that run and build share.
type building struct {
	lowering
	options program.Options
}

func (b *building) define(flags *pflag.FlagSet, cpu string) {
	flags.StringVarP(&b.options.Entry, "entry", "e", "", "start at this `function` (default: main, entry, or the only one)")
	flags.IntVarP(&b.options.OptLevel, "optimize", "O", 2, "optimize host code at this `level`, 0 to 3")
	flags.StringVar(&b.options.CPU, "cpu", cpu, "compile host code for this `CPU`, as LLVM names it")
	flags.StringArrayVar(&b.options.Link, "link", nil, "also link this object, library or C `file`; may be repeated")
	b.lowering.define(flags)
}

// build makes an executable from the program that args name.
func (b *building) build(ctx context.Context, args []string, output string) (err error) {
	if b.options.OptLevel < 0 || b.options.OptLevel > 3 {
		return usagef("the optimization level is %d; use 0 to 3", b.options.OptLevel)
	}
	if b.options.Runtime, err = toolchain.FindRuntime(); err != nil {
		return err
	}
	if b.options.Compiler, err = toolchain.FindCompiler(); err != nil {
		return err
	}
	return b.do(ctx, args, func(ctx context.Context, mlir *toolchain.MLIR, result *lower.Result) error {
		return program.Build(ctx, mlir, result, output, b.options)
	})
}

func defineBuild(flags *pflag.FlagSet) action {
	var b building
	output := flags.StringP("output", "o", "", "write the executable to this `file`")
	b.define(flags, "")
	return func(ctx context.Context, args []string) error {
		if *output == "" || *output == "-" {
			return usagef("name the executable with -o PROGRAM")
		}
		if err := checkOutput(*output, args); err != nil {
			return err
		}
		return b.build(ctx, args, *output)
	}
}

// defineRun replaces this process with the program, which so keeps its streams,
// its signals and its exit status.
func defineRun(flags *pflag.FlagSet) action {
	var b building
	b.define(flags, "native")
	return func(ctx context.Context, args []string) error {
		executable, err := b.buildUnnamed(ctx, args)
		if err != nil {
			return err
		}
		defer executable.Close()
		err = unix.Exec(fmt.Sprint("/proc/self/fd/", executable.Fd()), os.Args[:1], os.Environ())
		return fmt.Errorf("starting the program: %w; TMPDIR must allow executables", err)
	}
}

// buildUnnamed returns an open executable that leaves no file behind.
func (b *building) buildUnnamed(ctx context.Context, args []string) (*os.File, error) {
	scratch, err := os.MkdirTemp("", "cuasync")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, "program")
	if err := b.build(ctx, args, path); err != nil {
		return nil, err
	}
	return os.Open(path)
}
