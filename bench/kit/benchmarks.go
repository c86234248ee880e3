package main

import (
	"context"
	"os"
	"strings"

	"github.com/cuasync/cuasync/bench/internal/launch"
	"github.com/cuasync/cuasync/bench/internal/measure"
)

// rounds is the fewest from which benchstat gives a confidence interval.
const rounds = 6

func (k *kit) timeLaunches(ctx context.Context) {
	results := k.measure(ctx, k.rig, "launch.txt")
	k.report.body.printf("## Targets on a GPU")
	k.report.targets(results, "launch.svg")
}

func (k *kit) timeEmptyDriver(ctx context.Context) {
	rig, err := launch.Open(ctx, k.root, launch.EmptyDriver)
	if err != nil {
		k.report.fail("the empty driver", err)
		return
	}
	defer rig.Close()
	results := k.measure(ctx, rig, "empty.txt")
	k.report.body.printf("## Targets over the empty driver")
	k.report.body.printf("This driver does nothing, so these are the host's own costs, with no GPU in them.")
	k.report.targets(results, "empty.svg")
}

// measure runs the launch benchmarks, and puts every figure in the appendix and a file.
func (k *kit) measure(ctx context.Context, rig *launch.Rig, file string) *launch.Results {
	results := rig.Run(ctx, launch.Options{Rounds: rounds, Quick: k.quick, Patience: k.patience, Progress: os.Stderr})
	for _, c := range results.Cases {
		if c.Failed() {
			k.report.fail(c.Name+" on "+rig.Device.Name, c.Err)
		} else if c.Err != nil {
			k.report.appendix.printf("The baseline %s has no figure on %s:", escape(c.Name), escape(rig.Device.Name))
			k.report.appendix.verbatim(c.Err.Error())
		}
	}
	var raw strings.Builder
	results.WriteBenchmarks(&raw)
	k.report.files[file] = raw.String()
	k.report.appendix.printf("## All launch benchmarks on %s", escape(rig.Device.String()))
	k.report.appendix.printf("Medians over interleaved rounds; [%s](%[1]s) has each round, for benchstat.", file)
	k.report.appendix.table(results.Table())
	return results
}

func (r *report) targets(results *launch.Results, chart string) {
	r.body.table(results.Targets())
	bars := results.Speedups()
	if len(bars) == 0 {
		return
	}
	caption := "On " + results.Device.String()
	if results.Quick {
		caption += "; a quick run, too short to judge"
	}
	r.files[chart] = measure.Chart("Times faster than the baseline", caption, bars)
	r.body.printf("![Times faster than the baseline](%s)", chart)
}
