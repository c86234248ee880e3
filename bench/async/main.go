// Command async times the async runtime: lowered programs beside MLIR's own
// runtime, and the Go API beside goroutines. Run it through `make bench`.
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

// contest is one job done both ways. Each run returns a figure where less is better.
type contest struct {
	name, unit   string
	floor        float64 // the target for the ratio
	theirs, ours func() (float64, error)
}

func main() {
	log.SetFlags(0)
	library := flag.String("library", "build/lib/libcuasync.so", "the runtime to time")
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
	for _, c := range slices.Concat(loweredContests(*library), goContests()) {
		if !selected.MatchString(c.name) {
			continue
		}
		samples, err := measure.Interleave(*rounds, c.theirs, c.ours)
		if err != nil {
			log.Fatalf("%s: %v", c.name, err)
		}
		ratio := samples[0].Median() / samples[1].Median()
		fmt.Printf("%-28s %-10s peer %-26s ours %-26s %5.2fx", c.name, c.unit, summary(samples[0]), summary(samples[1]), ratio)
		if ratio < c.floor {
			fmt.Printf("  below the target of %gx", c.floor)
		}
		fmt.Println()
		bars = append(bars, measure.Bar{Label: c.name, Ratio: ratio})
	}
	if *chart != "" {
		caption := fmt.Sprintf("Lowered programs against MLIR 22's runtime, Go against goroutines. %d CPU cores; no GPU involved.", runtime.NumCPU())
		if err := os.WriteFile(*chart, []byte(measure.Chart("Async runtime: times better than the peer", caption, bars)), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func summary(s measure.Samples) string {
	return fmt.Sprintf("%.1f (%.1f-%.1f)", s.Median(), slices.Min(s), slices.Max(s))
}
