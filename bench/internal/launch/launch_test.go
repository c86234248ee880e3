package launch

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

var h100 = Device{Name: "NVIDIA H100", CUDA: 13000, Capability: 90}

// invented gives every case of a plan 1,000 ns, except those named.
func invented(device Device, p plan, medians map[string]float64) *Results {
	r := &Results{Device: device}
	for _, c := range p {
		median, ok := medians[c.Name]
		if !ok {
			median = 1000
		}
		rounds := []Round{{10, median * 9, 0, nil}, {10, median, 0, nil}, {10, median / 2, 0, nil}}
		r.Cases = append(r.Cases, &Result{Case: c, Rounds: rounds})
	}
	return r
}

func TestEveryTargetIsPlanned(t *testing.T) {
	host := invented(Device{Name: "cuasync empty driver"}, hostPlan(), nil)
	host.HostOnly = true
	for _, row := range slices.Concat(host.Targets()[1:], invented(h100, devicePlan(true), nil).Targets()[1:]) {
		if verdict := row[len(row)-1]; verdict != "met" && verdict != "missed" {
			t.Errorf("%q", row)
		}
	}
}

func TestVerdicts(t *testing.T) {
	r := invented(h100, devicePlan(true), map[string]float64{
		"Sync/via=mlir22": 6000, "Sync/via=wrappers22": 15000, "Sync/via=c": 5000,
		"Queued/args=4/threads=1/via=go": 1020, "Waiters/count=10000/via=go": 9000,
	})
	r.find("Sync/via=wrappers19").Err = io.EOF
	var got []string
	for _, row := range r.Targets() {
		got = append(got, strings.Join(row, "|"))
	}
	for _, want := range []string{
		"Synchronous launch, MLIR 22|the wrappers' nine calls|6.00 µs|15.00 µs|2.50x|2x|met",
		"Synchronous launch, MLIR 22|bare launch + synchronize|6.00 µs|5.00 µs|+20.0%|within 10%|missed",
		"Synchronous launch, MLIR 19|a module load per launch||||10x|baseline failed",
		"Queued launch, Go|bare cuLaunchKernel|1.02 µs|1.00 µs|+2.0%|within 3%|met",
		"10,000 waiting coroutines, Go|a blocked thread each|9000 threads|1000 threads|+8000 from 100 waiters|flat: 2 more a core at most|missed",
	} {
		if !slices.Contains(got, want) {
			t.Errorf("no row %q in\n%s", want, strings.Join(got, "\n"))
		}
	}
	if bar := r.Speedups()[0]; bar.Ratio != 2.5 {
		t.Errorf("the first bar is %v", bar)
	}
}

func TestEmulatorGivesNoGPUFigure(t *testing.T) {
	r := invented(Device{Name: "cuasync emulator"}, devicePlan(false), nil)
	for _, row := range r.Targets()[1:] {
		if strings.Join(row[2:5], "") != "" || row[6] != "not yet measured" {
			t.Errorf("%q", row)
		}
	}
	var raw strings.Builder
	r.WriteBenchmarks(&raw)
	if len(r.Speedups()) > 0 || !strings.Contains(raw.String(), "\ndevice: cuasync emulator (not a GPU)\n") {
		t.Errorf("it has bars, or its benchmarks are not labelled:\n%.200s", raw.String())
	}
}

// The C worker answers, the Go worker crashes, the ABI worker hangs, and the others are absent.
func TestRunSurvivesItsWorkers(t *testing.T) {
	rig := &Rig{root: t.TempDir(), driver: EmptyDriver}
	for way, script := range map[string]string{
		viaC:   `while read -r request; do echo '{"Samples":[4,1,9,2],"Counts":{"allocs/op":3}}'; done`,
		viaGo:  "echo out of luck >&2; exit 1",
		viaABI: "exec sleep 1000",
	} {
		path := filepath.Join(rig.root, workers[way])
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	r := rig.Run(t.Context(), Options{Quick: true, Only: regexp.MustCompile("threads=1/"), Patience: 2 * time.Second, Progress: io.Discard})

	for name, want := range map[string]string{
		"Queued/args=32/threads=1/via=go":  "out of luck",
		"Queued/args=4/threads=1/via=abi":  "did not finish",
		"Queued/args=32/threads=1/via=abi": "given up",
	} {
		if err := r.find(name).Err; err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	slow := &Result{Case: r.find("Queued/args=4/threads=1/via=c").Case, Err: errNoTime}
	if ours := r.find("Queued/args=4/threads=1/via=abi"); !ours.Failed() || slow.Failed() || slow.figure() != "too slow" {
		t.Errorf("a hang fails the run: ours %t, a baseline's %t", ours.Failed(), slow.Failed())
	}
	var raw strings.Builder
	r.WriteBenchmarks(&raw)
	line := regexp.MustCompile(`(?m)^BenchmarkQueued/args=32/threads=1/via=c-\d+\t40\t4.0 ns/op\t9.0 p99-ns/op\t3 allocs/op$`)
	if !line.MatchString(raw.String()) || !strings.Contains(r.Headline(), "cuda.h") {
		t.Errorf("%s%s", raw.String(), r.Headline())
	}
}
