package main

import (
	"context"
	"os"

	"github.com/spf13/pflag"

	"github.com/cuasync/cuasync/internal/command/lower"
	"github.com/cuasync/cuasync/internal/command/program"
	"github.com/cuasync/cuasync/internal/command/source"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// building holds the flags that run and build share.
type building struct {
	lowering
	options program.Options
}

func (b *building) define(flags *pflag.FlagSet, cpu string) {
	flags.StringVarP(&b.options.Entry, "entry", "e", "", "start at this `function` (default: main, entry, or the only public one)")
	flags.IntVarP(&b.options.OptLevel, "optimize", "O", 2, "optimize host code at this `level`, 0 to 3")
	flags.StringVar(&b.options.CPU, "cpu", cpu, "compile host code for this `CPU`, as LLVM names it")
	flags.StringArrayVar(&b.options.Link, "link", nil, "also link this object, library or C `file`; may be repeated")
	b.lowering.define(flags)
}

// build makes a program of the given kind from the source that args name.
func (b *building) build(ctx context.Context, args []string, kind program.Kind) (built *program.Program, err error) {
	if b.options.OptLevel < 0 || b.options.OptLevel > 3 {
		return nil, usagef("the optimization level is %d; use 0 to 3", b.options.OptLevel)
	}
	if b.options.Kind = kind; kind != program.Object {
		if b.options.Runtime, err = toolchain.FindRuntime(); err != nil {
			return nil, err
		}
		if b.options.Compiler, err = toolchain.FindCompiler(); err != nil {
			return nil, err
		}
	}
	err = b.do(ctx, args, func(ctx context.Context, mlir *toolchain.MLIR, file *source.File, options lower.Options) error {
		b.options.Options = options
		built, err = program.Build(ctx, mlir, file, b.options)
		return err
	})
	return built, err
}

func defineBuild(flags *pflag.FlagSet) action {
	var b building
	output := flags.StringP("output", "o", "", "write to this `file`")
	shared := flags.Bool("shared", false, "make a shared library of the public functions")
	object := flags.Bool("object", false, "make a relocatable object of the public functions")
	b.define(flags, "")
	return func(ctx context.Context, args []string) error {
		kind, mode := program.Executable, os.FileMode(0o777)
		switch {
		case *output == "" || *output == "-":
			return usagef("name the file to write with -o FILE")
		case *shared && *object:
			return usagef("give --shared or --object, not both")
		case (*shared || *object) && b.options.Entry != "":
			return usagef("a library or an object has no entry function; leave --entry out")
		case *object && len(b.options.Link) > 0:
			return usagef("--object links nothing; give those files to the linker that takes the object")
		case *shared:
			kind = program.Shared
		case *object:
			kind, mode = program.Object, 0o666
		}
		if err := checkOutput(*output, args, b.options.Link...); err != nil {
			return err
		}
		built, err := b.build(ctx, args, kind)
		if err != nil {
			return err
		}
		// A process may be running the old file, and must not see it change.
		if old, err := os.Stat(*output); err == nil && old.Mode().IsRegular() {
			_ = os.Remove(*output) // if it stays, writing says why
		}
		return os.WriteFile(*output, built.Image, mode)
	}
}

func defineRun(flags *pflag.FlagSet) action {
	var b building
	var c calling
	c.define(flags)
	b.define(flags, "native")
	return func(ctx context.Context, args []string) error {
		var programArgs []string
		if dash := flags.ArgsLenAtDash(); dash >= 0 && len(args) > 0 {
			dash = max(dash, 1) // the file itself may follow the dashes
			args, programArgs = args[:dash], args[dash:]
		}
		if len(args) > 1 {
			return usagef("name one file, not %d; the program's own arguments follow --", len(args))
		}
		if err := c.checkFlags(args); err != nil {
			return err
		}
		kind := program.Runnable
		if c.requested() {
			kind = program.Caller
		}
		built, err := b.build(ctx, args, kind)
		switch {
		case err != nil:
			return err
		case built.Function == nil:
			return built.Exec(append(os.Args[:1:1], programArgs...))
		case len(programArgs) > 0:
			return usagef("@%s is called on data, so it takes no arguments after --; use --input", built.Function.Name)
		}
		return c.call(built)
	}
}
