package main

import (
	"context"
	"encoding/json"
	"os"
	"strconv"

	"github.com/cuasync/cuasync/bench/internal/child"
	"github.com/cuasync/cuasync/bench/internal/worker"
	"github.com/cuasync/cuasync/bench/kit/instructions"
	"github.com/cuasync/cuasync/internal/driver/nvidia"
)

// quickStride is the share of the forms that a quick run tries.
const quickStride = 7

// serveInstructions is the child process of compareInstructions.
func serveInstructions() {
	library := worker.Must(nvidia.Open())
	report := worker.Must(instructions.Compare(worker.Must(library.Open(0)), library.Version(), worker.Must(strconv.Atoi(os.Args[2]))))
	worker.Check(json.NewEncoder(os.Stdout).Encode(report))
}

// compareInstructions lists differences, and does not count them as failures.
func (k *kit) compareInstructions(ctx context.Context) {
	stride := 1
	if k.quick {
		stride = quickStride
	}
	var found instructions.Report
	output, err := child.Run(ctx, k.rig.Command("libexec/cuasync-extras/kit", "instructions", strconv.Itoa(stride)))
	if err == nil {
		err = json.Unmarshal([]byte(output), &found)
	}
	if err != nil {
		k.report.fail("comparing instructions", err)
		return
	}
	fixed, open := [][]string{{"Form", "Trials that differ", "For example"}}, [][]string{{"Form", "Why PTX allows it", "Trials that differ", "For example"}}
	for _, d := range found.Differences {
		if count := strconv.Itoa(d.Trials); d.Open == "" {
			fixed = append(fixed, []string{d.Form, count, d.Example})
		} else {
			open = append(open, []string{d.Form, d.Open, count, d.Example})
		}
	}
	body := &k.report.body
	body.printf("## Instructions beside the emulator")
	body.printf("%d forms ran in %d trials, under `%s`. Forms that differ where PTX fixes the result: %d. Where it does not: %d.",
		found.Forms, found.Trials, found.Target, len(fixed)-1, len(open)-1)
	if len(fixed) > 1 {
		body.table(fixed)
	}
	body.table(append([][]string{{"What the emulator assumes", "On this device"}}, found.Assumptions...))
	if len(open) > 1 {
		k.report.appendix.printf("## Differences that PTX allows")
		k.report.appendix.table(open)
	}
	progress("%d forms differ from the emulator where PTX fixes the result", len(fixed)-1)
}
