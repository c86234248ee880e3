// Command async times the async runtime: lowered programs beside MLIR's own runtime,
// oneTBB and OpenMP, and the Go API beside goroutines. Run it through `make bench`.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"slices"

	"github.com/cuasync/cuasync/bench/internal/measure"
)

// side is one way to do a job. Each run returns a figure where less is better.
type side struct {
	name string
	run  func() (float64, error)
}

// contest is one job done in several ways. The first of ours is set against the best peer.
type contest struct {
	name, unit  string
	target      float64 // for the best peer's figure over ours; 0 for none
	ours, peers []side
}

func main() {
	log.SetFlags(0)
	build := flag.String("build", "build", "the folder with the command and the library to time")
	rounds := flag.Int("rounds", 9, "runs of each side")
	only := flag.String("run", "", "time only the rows that match this regular expression")
	chart := flag.String("chart", "", "write an SVG chart to this file")
	flag.Parse()
	selected, err := regexp.Compile(*only)
	if err != nil || *rounds < 1 {
		log.Fatal("-run needs a regular expression, and -rounds a positive number")
	}

	var bars []measure.Bar
	fmt.Printf("%d cores, medians of %d interleaved runs (lowest to highest)\n", runtime.NumCPU(), *rounds)
	for _, c := range slices.Concat(loweredContests(*build), goContests()) {
		if selected.MatchString(c.name) {
			bar, err := c.hold(*rounds)
			if err != nil {
				log.Fatalf("%s: %v", c.name, err)
			}
			bars = append(bars, bar)
		}
	}
	if *chart != "" {
		caption := fmt.Sprintf("Each job against its best peer. %d CPU cores; no GPU involved.", runtime.NumCPU())
		if err := os.WriteFile(*chart, []byte(measure.Chart("Async runtime: times better than the best peer", caption, bars)), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// hold runs the contest and prints its figures.
func (c contest) hold(rounds int) (measure.Bar, error) {
	sides := slices.Concat(c.ours, c.peers)
	runs := make([]func() (float64, error), len(sides))
	for i, s := range sides {
		runs[i] = s.run
	}
	samples, err := measure.Interleave(rounds, runs...)
	if err != nil {
		return measure.Bar{}, err
	}
	best := len(c.ours)
	for i := best; i < len(sides); i++ {
		if samples[i].Median() < samples[best].Median() {
			best = i
		}
	}
	ratio := samples[best].Median() / samples[0].Median()
	fmt.Printf("%s, in %s: %.2fx %s", c.name, c.unit, ratio, sides[best].name)
	if ratio < c.target {
		fmt.Printf(", below the target of %gx", c.target)
	}
	fmt.Println()
	for i, s := range samples {
		fmt.Printf("  %-16s %7.1f (%.1f-%.1f)\n", sides[i].name, s.Median(), slices.Min(s), slices.Max(s))
	}
	return measure.Bar{Label: fmt.Sprintf("%s (%s)", c.name, sides[best].name), Ratio: ratio}, nil
}
