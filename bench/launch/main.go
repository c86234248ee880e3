// Command launch is `cuasync bench`: it times launches over the empty driver, and on
// the GPU if there is one. It lives in libexec/cuasync, beside its workers.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/spf13/pflag"

	"github.com/cuasync/cuasync/bench/internal/launch"
)

const usage = `usage: cuasync bench [FLAGS]

Times kernel launches over an empty driver, and on the GPU if there is one.
Results go to standard output in Go's benchmark format, then as tables.

`

func main() {
	options := launch.Options{Patience: time.Minute, Progress: os.Stderr}
	flags := pflag.NewFlagSet("bench", pflag.ExitOnError)
	on := flags.String("on", "all", "run on `what`: empty, gpu or all")
	only := flags.String("run", "", "run only the benchmarks that match this `pattern`")
	flags.IntVar(&options.Rounds, "rounds", 10, "measure each benchmark this many `times`, in turn")
	flags.BoolVar(&options.Quick, "quick", false, "only check that everything runs")
	flags.Usage = func() { fmt.Print(usage, flags.FlagUsages()) }
	_ = flags.Parse(os.Args[1:]) // it exits on an error

	var err error
	options.Only, err = regexp.Compile(*only)
	switch {
	case err != nil:
		exit(2, fmt.Errorf("--run: %w", err))
	case *on != "empty" && *on != "gpu" && *on != "all":
		exit(2, fmt.Errorf("--on is %q; use empty, gpu or all", *on))
	case options.Rounds < 1:
		exit(2, fmt.Errorf("--rounds is %d; use 1 or more", options.Rounds))
	case flags.NArg() > 0:
		exit(2, errors.New("it takes no arguments; see cuasync bench --help"))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, *on, options)
	stop()
	if err != nil {
		exit(1, err)
	}
}

func exit(status int, err error) {
	fmt.Fprintln(os.Stderr, "cuasync bench:", err)
	os.Exit(status)
}

var errNoGPU = errors.New("there is no GPU to measure")

// run takes the empty driver last, so that its headline ends the output.
func run(ctx context.Context, on string, options launch.Options) (err error) {
	if on != "empty" {
		err = runOver(ctx, launch.SystemDriver, options)
	}
	if on == "all" && errors.Is(err, errNoGPU) {
		fmt.Fprintln(os.Stderr, "cuasync bench:", err)
		err = nil
	}
	if on != "gpu" && ctx.Err() == nil {
		err = errors.Join(err, runOver(ctx, launch.EmptyDriver, options))
	}
	return err
}

func runOver(ctx context.Context, driver launch.Driver, options launch.Options) error {
	root, err := launch.Root()
	if err != nil {
		return err
	}
	opening, cancel := context.WithTimeout(ctx, options.Patience)
	defer cancel()
	rig, err := launch.Open(opening, root, driver)
	if err != nil && driver == launch.SystemDriver {
		return fmt.Errorf("%w: %w", errNoGPU, err)
	} else if err != nil {
		return err
	}
	defer rig.Close()
	if driver == launch.SystemDriver && !rig.Device.IsGPU() {
		return fmt.Errorf("%w: libcuda.so.1 is the %s", errNoGPU, rig.Device.Name)
	}
	results := rig.Run(ctx, options)
	if len(results.Cases) == 0 {
		return fmt.Errorf("no benchmark on the %s matches %q", rig.Device.Name, options.Only)
	}
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return show(os.Stdout, results)
}

// show prints the results, and returns the cases' failures.
func show(w io.Writer, results *launch.Results) (failures error) {
	results.WriteBenchmarks(w)
	for _, table := range [][][]string{results.Table(), results.Targets()} {
		fmt.Fprintf(w, "\nOn %s:\n", results.Device)
		columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		for _, row := range table {
			// The indent keeps benchstat from taking a heading for a result.
			fmt.Fprintln(columns, " ", strings.Join(row, "\t"))
		}
		failures = errors.Join(failures, columns.Flush())
	}
	if results.HostOnly {
		fmt.Fprintf(w, "\n%s\n", results.Headline())
	}
	for _, c := range results.Cases {
		if c.Failed() {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", c.Name, c.Err))
		} else if c.Err != nil {
			fmt.Fprintf(os.Stderr, "cuasync bench: the baseline %s has no figure: %v\n", c.Name, c.Err)
		}
	}
	return failures
}
