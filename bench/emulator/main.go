//go:build cgo

// Command emulator times six kernels on the emulator, beside the same computations
// in single-threaded C at -O2 without auto-vectorization. The CUASYNC_ variables
// configure the emulator. The figures say nothing about a GPU.
package main

import (
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"time"

	"github.com/cuasync/cuasync/bench/internal/measure"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// fullSide gives the one-dimensional kernels 4 Mi elements.
const fullSide = 2048

func main() {
	rounds := flag.Int("rounds", 15, "interleaved runs of each kernel")
	flag.Parse()
	options, err := emu.FromEnvironment()
	if err == nil {
		err = compare(os.Stdout, options, fullSide, max(*rounds, 1))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "emulator benchmark:", err)
		os.Exit(1)
	}
}

func compare(out io.Writer, options emu.Options, side uint32, rounds int) error {
	d, err := openDevice(options)
	if err != nil {
		return err
	}
	defer d.Close()
	fmt.Fprintf(out, "Medians of %d interleaved runs in ms, with quartiles; the emulator has %d cores.\n\n", rounds, runtime.GOMAXPROCS(0))
	fmt.Fprint(out, "| kernel | C | emulator | ratio |\n|---|---|---|---|\n")
	all, product := workloads(side), 1.0
	for _, w := range all {
		run, err := d.prepare(&w)
		if err != nil {
			return err
		}
		output := make([]uint32, w.outputWords)
		times, err := measure.Interleave(rounds, timed(1, func() error { w.runInC(output); return nil }), timed(1, run))
		if err != nil {
			return err
		}
		ratio := times[1].Median() / times[0].Median()
		product *= ratio
		fmt.Fprintf(out, "| %s | %s | %s | %.2fx |\n", w.name, summary(times[0], 1e3), summary(times[1], 1e3), ratio)
	}
	empty, err := d.emptyLaunch()
	if err != nil {
		return err
	}
	times, err := measure.Interleave(rounds, timed(1000, empty))
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nempty launch and synchronize: %s microseconds\n", summary(times[0], 1e6))
	fmt.Fprintf(out, "geometric mean: %.2fx the time of C\n", math.Pow(product, 1/float64(len(all))))
	return nil
}

// timed measures the seconds that one of several calls takes.
func timed(calls int, f func() error) func() (float64, error) {
	return func() (float64, error) {
		start := time.Now()
		for range calls {
			if err := f(); err != nil {
				return 0, err
			}
		}
		return time.Since(start).Seconds() / float64(calls), nil
	}
}

func summary(s measure.Samples, scale float64) string {
	return fmt.Sprintf("%.2f (%.2f to %.2f)", scale*s.Median(), scale*s.Quantile(0.25), scale*s.Quantile(0.75))
}
