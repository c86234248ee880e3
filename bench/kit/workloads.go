package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/bench/internal/launch"
	"github.com/cuasync/cuasync/bench/internal/measure"
)

const workloadsFolder = "programs/workloads/"

// cell is one workload with one pool size.
type cell struct {
	program      string
	workers      int
	milliseconds measure.Samples
	failed       bool
}

// poolSizes doubles up to the number of cores, which comes last.
func poolSizes(cores int) []int {
	var sizes []int
	for n := 1; n < cores; n *= 2 {
		sizes = append(sizes, n)
	}
	return append(sizes, cores)
}

// sweepWorkloads times the async workloads with each pool size, in rounds for as
// long as there is time.
func (k *kit) sweepWorkloads(ctx context.Context) {
	sizes, count := poolSizes(runtime.GOMAXPROCS(0)), rounds
	if k.quick {
		count = 1
	}
	var cells []*cell
	for _, program := range k.programsIn(workloadsFolder + "*") {
		for _, workers := range sizes {
			cells = append(cells, &cell{program: program, workers: workers})
		}
	}
	for range count {
		for _, c := range cells {
			if c.failed {
				continue
			}
			// Running out of time is a failure only where there is no figure yet.
			if err := k.timeWorkload(ctx, c); err != nil && (ctx.Err() == nil || len(c.milliseconds) == 0) {
				c.failed = true
				k.report.fail(fmt.Sprintf("%s with %d workers", c.program, c.workers), err)
			}
		}
	}
	k.report.sweep(cells, sizes)
}

// timeWorkload reads the seconds that a workload prints after its result.
func (k *kit) timeWorkload(ctx context.Context, c *cell) error {
	output, err := k.runChecked(ctx, []string{fmt.Sprint("CUASYNC_WORKERS=", c.workers)}, c.program)
	if err != nil {
		return err
	}
	words := strings.Fields(output)
	if len(words) != 2 {
		return errors.New("it did not print a result and a time")
	}
	seconds, err := strconv.ParseFloat(words[1], 64)
	if err == nil {
		c.milliseconds = append(c.milliseconds, seconds*1e3)
	}
	return err
}

func (r *report) sweep(cells []*cell, sizes []int) {
	rows := [][]string{{"Workload"}}
	for _, workers := range sizes {
		rows[0] = append(rows[0], fmt.Sprint("Pool of ", workers))
	}
	raw := fmt.Sprintf("cpu: %s\n", launch.CPU())
	for i, c := range cells {
		name, figure := path.Base(c.program), "failed"
		if i%len(sizes) == 0 {
			rows = append(rows, []string{name})
		}
		if !c.failed {
			figure = fmt.Sprintf("%.1f ms", c.milliseconds.Median())
		}
		rows[len(rows)-1] = append(rows[len(rows)-1], figure)
		for _, sample := range c.milliseconds {
			raw += fmt.Sprintf("BenchmarkWorkload/name=%s/workers=%d\t1\t%.0f ns/op\n", name, c.workers, sample*1e6)
		}
	}
	r.files["workloads.txt"] = raw
	r.body.printf("## Async workloads by pool size")
	r.body.printf("They use no GPU. Medians over interleaved rounds; [workloads.txt](workloads.txt) has each round.")
	r.body.table(rows)
}
