package launch

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/bench/internal/child"
	"github.com/cuasync/cuasync/bench/internal/measure"
)

// Results is a run over one driver.
type Results struct {
	Device   Device
	HostOnly bool // the driver was the empty one
	Quick    bool
	Cases    []*Result
}

// Result is one case's rounds.
type Result struct {
	Case
	Rounds []Round
	Err    error
	Absent bool // its worker was not built
}

// Round sums up the samples of one case in one round.
type Round struct {
	Operations  int
	Median, P99 float64
	Counts      map[string]float64
}

// Measured reports whether the figures may be used.
func (r *Result) Measured() bool { return r != nil && r.Err == nil && len(r.Rounds) > 0 }

// Failed reports whether the case's error is a failure of the run. That of a baseline is not:
// it may be too slow, want more threads than it may have, or need a newer driver.
func (r *Result) Failed() bool { return r.Err != nil && !r.Baseline }

// Median is the median of the rounds' medians.
func (r *Result) Median() float64 { return r.over(func(x Round) float64 { return x.Median }).Median() }

func (r *Result) count(unit string) float64 {
	return r.over(func(x Round) float64 { return x.Counts[unit] }).Median()
}

func (r *Result) over(figure func(Round) float64) measure.Samples {
	var samples measure.Samples
	for _, round := range r.Rounds {
		samples = append(samples, figure(round))
	}
	return samples
}

func (r *Results) find(name string) *Result {
	if i := slices.IndexFunc(r.Cases, func(c *Result) bool { return c.Name == name }); i >= 0 {
		return r.Cases[i]
	}
	return nil
}

// WriteBenchmarks writes a line for each round of each case, in Go's benchmark
// format. The device is a key of the file, so benchstat never mixes two.
func (r *Results) WriteBenchmarks(w io.Writer) {
	fmt.Fprintf(w, "goos: %s\ngoarch: %s\ncpu: %s\ndevice: %s\n", runtime.GOOS, runtime.GOARCH, CPU(), r.Device)
	for _, c := range r.Cases {
		for _, round := range c.Rounds {
			fmt.Fprintf(w, "Benchmark%s-%d\t%d\t%.1f %s", c.Name, runtime.GOMAXPROCS(0), round.Operations, round.Median, c.Unit)
			if !c.alone {
				fmt.Fprintf(w, "\t%.1f p99-%s", round.P99, c.Unit)
			}
			for _, unit := range slices.Sorted(maps.Keys(round.Counts)) {
				fmt.Fprintf(w, "\t%g %s", round.Counts[unit], unit)
			}
			fmt.Fprintln(w)
		}
	}
}

// Table has a row for each case, under a row of headings.
func (r *Results) Table() [][]string {
	rows := [][]string{{"Benchmark", "Median", "p99", "Range of rounds", "For each operation"}}
	for _, c := range r.Cases {
		switch {
		case !c.Measured() || c.alone:
			rows = append(rows, []string{c.Name, c.figure(), "", "", ""})
		default:
			medians := c.over(func(x Round) float64 { return x.Median })
			p99 := c.over(func(x Round) float64 { return x.P99 }).Median()
			spread := c.format(slices.Min(medians)) + " to " + c.format(slices.Max(medians))
			rows = append(rows, []string{c.Name, c.figure(), c.format(p99), spread, c.counts()})
		}
	}
	return rows
}

func (r *Result) counts() string {
	var parts []string
	for _, unit := range slices.Sorted(maps.Keys(r.Rounds[0].Counts)) {
		parts = append(parts, fmt.Sprintf("%.3g %s", r.count(unit), strings.TrimSuffix(unit, "/op")))
	}
	return strings.Join(parts, ", ")
}

// figure is the median, or why there is none.
func (r *Result) figure() string {
	switch {
	case r.Measured():
		return r.format(r.Median())
	case r == nil:
		return "not run"
	case r.Absent:
		return "not built"
	case r.Baseline && (errors.Is(r.Err, child.ErrHung) || errors.Is(r.Err, errNoTime) || errors.Is(r.Err, errGivenUp)):
		return "too slow"
	default:
		return "failed"
	}
}

func (c Case) format(figure float64) string {
	switch {
	case c.Unit != "ns/op":
		return fmt.Sprintf("%.0f %s", figure, c.Unit)
	case figure < 1000:
		return fmt.Sprintf("%.1f ns", figure)
	default:
		return fmt.Sprintf("%.2f µs", figure/1000)
	}
}
