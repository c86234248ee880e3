package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/command/lower"
	"github.com/cuasync/cuasync/internal/command/source"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// lowering holds the flags that run, build and lower share.
type lowering struct {
	chip, sparse string
	verbose      bool
}

// work is what a command does with a source and the tools that lower it.
type work func(context.Context, *toolchain.MLIR, *source.File, lower.Options) error

var chipName = regexp.MustCompile(`^sm_\d{2,3}[af]?$`)

func (l *lowering) define(flags *pflag.FlagSet) {
	flags.StringVar(&l.chip, "chip", "", "compile kernels for this `chip`, such as sm_80 (default: the oldest that has their instructions)")
	flags.StringVar(&l.sparse, "sparse-gpu", "", "run operations on sparse tensors on the GPU; the `way` is library (cuSPARSE) or kernels")
	flags.BoolVarP(&l.verbose, "verbose", "v", false, "show a failed tool's command and raw output")
}

// do reads the source that args name, finds the tools and passes both to next.
func (l *lowering) do(ctx context.Context, args []string, next work) error {
	if l.chip != "" && !chipName.MatchString(l.chip) {
		return usagef("--chip is %q; use a name such as sm_80 or sm_90a", l.chip)
	}
	if l.sparse != "" && l.sparse != "library" && l.sparse != "kernels" {
		return usagef("--sparse-gpu is %q; use library or kernels", l.sparse)
	}
	file, err := readSource(args)
	if err != nil {
		return err
	}
	// Interrupts are caught only now, so that they still end a wait for input.
	return interruptibly(ctx, func(ctx context.Context) error {
		mlir, err := toolchain.FindMLIR(ctx)
		if err != nil {
			return err
		}
		defer mlir.Close()
		toolkit, _ := toolchain.FindToolkit() // lowering says so if a kernel needs one
		return l.withRawOutput(next(ctx, mlir, file, lower.Options{Chip: l.chip, Toolkit: toolkit, Sparse: l.sparse}))
	})
}

func (l *lowering) withRawOutput(err error) error {
	failure, ok := errors.AsType[*toolchain.Failure](err)
	switch {
	case !ok:
		return err
	case l.verbose:
		return fmt.Errorf("%w\n\n%s\n%s", err, strings.Join(failure.Command, " "), strings.TrimSpace(failure.Output))
	default:
		return fmt.Errorf("%w\n  --verbose shows the tool's own output", err)
	}
}

func readSource(args []string) (*source.File, error) {
	if len(args) > 1 {
		return nil, usagef("name one file, not %d", len(args))
	}
	if len(args) == 0 && isTerminal(os.Stdin) {
		return nil, usagef("name an .mlir file, or pipe one in")
	}
	if len(args) == 0 || args[0] == "-" {
		return source.Read("stdin", os.Stdin)
	}
	file, err := os.Open(args[0])
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return source.Read(args[0], file)
}

func isTerminal(file *os.File) bool {
	_, err := unix.IoctlGetTermios(int(file.Fd()), unix.TCGETS)
	return err == nil
}

// checkOutput refuses an output path that would overwrite the program or a linked file.
func checkOutput(output string, args []string, linked ...string) error {
	existing, err := os.Stat(output)
	if err != nil || !existing.Mode().IsRegular() {
		return nil // nothing is there to lose
	}
	program := "/dev/stdin"
	if len(args) > 0 && args[0] != "-" {
		program = args[0]
	}
	for _, path := range append([]string{program}, linked...) {
		if input, err := os.Stat(path); err == nil && os.SameFile(input, existing) {
			return usagef("the output %s is the program itself", output)
		}
	}
	return nil
}

func defineLower(flags *pflag.FlagSet) action {
	var l lowering
	output := flags.StringP("output", "o", "", "write to this `file` (default: standard output)")
	pipeline := flags.Bool("pipeline", false, "print only the passes, as a value for mlir-opt --pass-pipeline")
	l.define(flags)
	return func(ctx context.Context, args []string) error {
		if err := checkOutput(*output, args); err != nil {
			return err
		}
		var text string
		err := l.do(ctx, args, func(ctx context.Context, mlir *toolchain.MLIR, file *source.File, options lower.Options) error {
			job, err := lower.Parse(ctx, mlir, file, options)
			if err != nil {
				return err
			}
			if err := job.AwaitEntries(); err != nil {
				return err
			}
			result, err := job.Lower("mlir-opt")
			if err != nil {
				return err
			}
			if *pipeline {
				for _, edit := range result.Edits {
					fmt.Fprintln(os.Stderr, "cuasync: the pipeline does not show this edit:", edit)
				}
				text = result.Pipeline() + "\n"
				return nil
			}
			text, err = mlir.Run(ctx, result.Module.String(), "mlir-opt")
			return file.Explain("printing", err)
		})
		if err != nil {
			return err
		}
		return write(*output, text)
	}
}

func write(path, text string) error {
	if path == "" || path == "-" {
		_, err := os.Stdout.WriteString(text)
		return err
	}
	return os.WriteFile(path, []byte(text), 0o666)
}
