package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/command/lower"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// lowering holds the flags that run, build and lower share.
type lowering struct {
	chip    string
	verbose bool
}

// lowered is what follows a successful lowering.
type lowered func(context.Context, *toolchain.MLIR, *lower.Result) error

var chipName = regexp.MustCompile(`^sm_\d{2,3}[af]?$`)

func (l *lowering) define(flags *pflag.FlagSet) {
	flags.StringVar(&l.chip, "chip", "", "compile kernels for this `chip`, such as sm_80 (default: the oldest that has their operations)")
	flags.BoolVarP(&l.verbose, "verbose", "v", false, "show a failed tool's command and raw output")
}

// do lowers the program that args name, and passes it to next.
func (l *lowering) do(ctx context.Context, args []string, next lowered) error {
	if l.chip != "" && !chipName.MatchString(l.chip) {
		return usagef("--chip is %q; use a name such as sm_80 or sm_90a", l.chip)
	}
	source, err := readSource(args)
	if err != nil {
		return err
	}
	// Interrupts are caught only now, so that they still end a wait for input.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, unix.SIGTERM)
	defer stop()
	mlir, err := toolchain.FindMLIR(ctx)
	if err != nil {
		return err
	}
	toolkit, _ := toolchain.FindToolkit() // Lower says so if a kernel needs one
	result, err := lower.Lower(ctx, mlir, source, lower.Options{Chip: l.chip, Toolkit: toolkit})
	if err == nil {
		err = next(ctx, mlir, result)
	}
	return l.withRawOutput(err)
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

func readSource(args []string) (*lower.Source, error) {
	if len(args) > 1 {
		return nil, usagef("name one file, not %d", len(args))
	}
	if len(args) == 0 && isTerminal(os.Stdin) {
		return nil, usagef("name an .mlir file, or pipe one in")
	}
	if len(args) == 0 || args[0] == "-" {
		return lower.ReadSource("stdin", os.Stdin)
	}
	file, err := os.Open(args[0])
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return lower.ReadSource(args[0], file)
}

func isTerminal(file *os.File) bool {
	_, err := unix.IoctlGetTermios(int(file.Fd()), unix.TCGETS)
	return err == nil
}

// checkOutput refuses an output path that would overwrite the program.
func checkOutput(output string, args []string) error {
	input, _ := os.Stdin.Stat()
	if len(args) > 0 && args[0] != "-" {
		input, _ = os.Stat(args[0])
	}
	if existing, err := os.Stat(output); err == nil && existing.Mode().IsRegular() && os.SameFile(input, existing) {
		return usagef("the output %s is the program itself", output)
	}
	return nil
}

func defineLower(flags *pflag.FlagSet) action {
	var l lowering
	output := flags.StringP("output", "o", "", "write to this `file` (default: standard output)")
	pipeline := flags.Bool("pipeline", false, "print the passes, as a value for mlir-opt --pass-pipeline")
	l.define(flags)
	return func(ctx context.Context, args []string) error {
		if err := checkOutput(*output, args); err != nil {
			return err
		}
		return l.do(ctx, args, func(ctx context.Context, mlir *toolchain.MLIR, result *lower.Result) error {
			if *pipeline {
				for _, repair := range result.Repairs {
					fmt.Fprintln(os.Stderr, "cuasync: the pipeline does not show this edit:", repair)
				}
				return write(*output, result.Pipeline()+"\n")
			}
			text, err := mlir.Run(ctx, result.Module.String(), "mlir-opt")
			if err != nil {
				return result.Source.Explain("printing", err)
			}
			return write(*output, text)
		})
	}
}

func write(path, text string) error {
	if path == "" || path == "-" {
		_, err := os.Stdout.WriteString(text)
		return err
	}
	return os.WriteFile(path, []byte(text), 0o666)
}
