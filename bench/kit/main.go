// Command kit is the GPU kit's runner. It runs the tests, probes and benchmarks in
// its folder against the machine's driver, and writes a report.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/cuasync/cuasync/bench/internal/goworker"
	"github.com/cuasync/cuasync/bench/internal/launch"
)

const usage = `usage: run [FLAGS]

Tests and times cuasync on this machine's first GPU, and writes a report.

`

// A part gets the time up to a fraction of the limit, so one that hangs cannot
// starve the next, and one that is quick leaves it more.
type part struct {
	name  string
	until float64
	run   func(*kit, context.Context)
}

var parts = []part{
	{"launch", 0.38, (*kit).timeLaunches},
	{"empty", 0.44, (*kit).timeEmptyDriver},
	{"probes", 0.50, (*kit).probe},
	{"instructions", 0.64, (*kit).compareInstructions},
	{"suite", 0.76, (*kit).runSuite},
	{"programs", 0.90, (*kit).runPrograms},
	{"workloads", 1, (*kit).sweepWorkloads},
}

// settings are the flags.
type settings struct {
	output          string
	only            []string
	emulated, quick bool
	limit, patience time.Duration
}

// kit is a run in progress.
type kit struct {
	settings
	root   string
	rig    *launch.Rig
	report *report
}

// children are what the runner does when it starts itself, by the first argument.
var children = map[string]func(){"launch-go": goworker.Serve, "instructions": serveInstructions, "-test.v": serveSuite}

func main() {
	if len(os.Args) > 1 && children[os.Args[1]] != nil {
		children[os.Args[1]]()
		return
	}
	var s settings
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	flags := pflag.NewFlagSet("run", pflag.ExitOnError)
	flags.SortFlags = false
	flags.StringVarP(&s.output, "output", "o", "cuasync-report", "write the report in this `folder`")
	flags.StringSliceVar(&s.only, "only", names, "run only these `parts`")
	flags.BoolVar(&s.emulated, "emulated", false, "use the emulated driver, to try the kit without a GPU")
	flags.BoolVar(&s.quick, "quick", false, "take just enough samples to show that the benchmarks run")
	flags.DurationVar(&s.limit, "limit", 280*time.Second, "the `time` for the whole run")
	flags.DurationVar(&s.patience, "patience", 15*time.Second, "the `time` after which one program counts as hung")
	flags.Usage = func() { fmt.Print(usage, flags.FlagUsages()) }
	_ = flags.Parse(os.Args[1:]) // it exits on an error

	if i := slices.IndexFunc(s.only, func(name string) bool { return !slices.Contains(names, name) }); i >= 0 {
		exit(2, fmt.Errorf("there is no part %q; use %v", s.only[i], names))
	}
	if flags.NArg() > 0 || s.limit <= 0 || s.patience <= 0 {
		exit(2, errors.New("it takes no arguments, and times must be positive; see run --help"))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, s)
	stop()
	if err != nil {
		exit(1, err)
	}
}

func exit(status int, err error) {
	progress("%v", err)
	os.Exit(status)
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, "kit: "+format+"\n", args...) }

func run(ctx context.Context, s settings) error {
	start := time.Now()
	k := &kit{settings: s}
	if err := k.open(ctx); err != nil {
		return err
	}
	defer k.rig.Close()
	k.report = newReport(s.output, k.rig.Device, k.facts(ctx))
	for _, p := range parts {
		if !slices.Contains(s.only, p.name) || ctx.Err() != nil {
			continue
		}
		// Saving first shows at once if the folder cannot be written, and leaves
		// something to read if the machine goes down.
		if err := k.report.save("The run had not finished; it was in the part `" + p.name + "`."); err != nil {
			return err
		}
		progress("%s", p.name)
		limited, cancel := context.WithDeadline(ctx, start.Add(time.Duration(p.until*float64(s.limit))))
		p.run(k, limited)
		cancel()
	}
	if ctx.Err() != nil {
		k.report.fail("the run", errors.New("interrupted"))
	}
	if err := k.report.save(fmt.Sprintf("The run took %.0f s.", time.Since(start).Seconds())); err != nil {
		return err
	}
	progress("wrote %s", k.report.path("report.md"))
	if n := len(k.report.failures); n > 0 {
		return fmt.Errorf("failed steps: %d", n)
	}
	return nil
}

func (k *kit) open(ctx context.Context) (err error) {
	if k.root, err = launch.Root(); err != nil {
		return err
	}
	driver := launch.SystemDriver
	if k.emulated {
		driver = launch.EmulatedDriver
	}
	// A machine with several GPUs can take many seconds to bring them up.
	ctx, cancel := context.WithTimeout(ctx, k.limit/4)
	defer cancel()
	if k.rig, err = launch.Open(ctx, k.root, driver); err != nil {
		return fmt.Errorf("no usable NVIDIA driver and GPU: %w\n--emulated tries the kit without them", err)
	}
	progress("on %s", k.rig.Device)
	return nil
}
