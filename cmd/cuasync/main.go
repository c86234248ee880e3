// Command cuasync lowers, builds and runs MLIR programs on the cuasync runtime.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

// version is set by the Makefile.
var version = "devel"

// command is one subcommand. Its define adds flags, and returns the action that
// uses them once they are parsed; bench alone has none.
type command struct {
	name, arguments, summary string
	define                   func(*pflag.FlagSet) action
}

type action func(ctx context.Context, args []string) error

var commands = []command{
	{"run", "[FLAGS] [FILE.mlir] [-- ARGUMENTS]", "lower a program and run it, or call a function on data", defineRun},
	{"build", "[FLAGS] [FILE.mlir] -o FILE", "lower a program and make an executable, a library or an object", defineBuild},
	{"lower", "[FLAGS] [FILE.mlir]", "print the lowered module, or its pass pipeline", defineLower},
	{"doctor", "", "report the driver, devices and tools, and what is missing", defineDoctor},
	{"bench", "", "run the launch benchmarks", nil},
	{"version", "", "print the version", defineVersion},
}

// usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	err := dispatch(context.Background(), os.Args[1:])
	if err == nil {
		return
	}
	if signal, ok := errors.AsType[interrupted](err); ok {
		dieBy(signal.Signal)
	}
	// A program that was called on data ends the command as it ended itself.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
			fmt.Fprintln(os.Stderr, "cuasync: the program died:", status.Signal())
			dieBy(status.Signal())
		}
		os.Exit(exit.ExitCode())
	}
	fmt.Fprintln(os.Stderr, "cuasync:", err)
	if _, ok := errors.AsType[usageError](err); ok {
		os.Exit(2)
	}
	os.Exit(1)
}

func dispatch(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return usagef("name a command\n\n%s", overview())
	}
	name, args := args[0], args[1:]
	switch name {
	case "help", "-h", "--help":
		if len(args) == 0 {
			fmt.Println(overview())
			return nil
		}
		name, args = args[0], []string{"--help"}
	case "--version":
		name = "version"
	}
	if name == "bench" {
		return bench(args)
	}
	i := slices.IndexFunc(commands, func(c command) bool { return c.name == name })
	if i < 0 {
		return usagef("%q is not a command\n\n%s", name, overview())
	}
	return commands[i].execute(ctx, args)
}

func (c command) execute(ctx context.Context, args []string) error {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Usage = func() {
		const values = "[=true|false]" // which pflag shows behind every switch
		fmt.Printf("usage: %s\n\nUse it to %s.\n", strings.TrimSpace("cuasync "+c.name+" "+c.arguments), c.summary)
		if flags.HasFlags() {
			fmt.Print("\n", strings.ReplaceAll(flags.FlagUsages(), values, strings.Repeat(" ", len(values))))
		}
	}
	act := c.define(flags)
	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		return nil
	case err != nil:
		return usagef("%w; see cuasync help %s", err, c.name)
	case c.arguments == "" && flags.NArg() > 0:
		return usagef("%s takes no arguments", c.name)
	}
	return act(ctx, flags.Args())
}

func overview() string {
	text := "usage: cuasync COMMAND [FLAGS] [FILE.mlir]\n\n"
	for _, c := range commands {
		text += fmt.Sprintf("  %-8s %s\n", c.name, c.summary)
	}
	return text + "\nWithout a file, or with -, the program is read from standard input.\ncuasync help COMMAND lists a command's flags."
}

func defineVersion(*pflag.FlagSet) action {
	return func(context.Context, []string) error {
		_, err := fmt.Println("cuasync", version)
		return err
	}
}
