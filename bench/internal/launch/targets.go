package launch

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/cuasync/cuasync/bench/internal/measure"
)

// A target compares one of our cases with a baseline.
type target struct {
	measure, against string
	ours, baseline   string // names of cases
	goal
}

// A goal is what the comparison must show.
type goal struct {
	text  string
	judge func(ours, baseline *Result) (result string, met bool)
	// speedup marks a ratio that belongs in the chart.
	speedup bool
	// reference, if set, names the case that judge gets in place of the baseline,
	// which is then only shown.
	reference string
}

func speedup(ours, baseline *Result) float64 { return baseline.Median() / ours.Median() }

func faster(times float64) goal {
	return goal{text: fmt.Sprintf("%gx", times), speedup: true, judge: func(ours, baseline *Result) (string, bool) {
		return fmt.Sprintf("%.2fx", speedup(ours, baseline)), speedup(ours, baseline) >= times
	}}
}

func within(percent float64) goal {
	return goal{text: fmt.Sprintf("within %g%%", percent), judge: func(ours, baseline *Result) (string, bool) {
		excess := 100 * (ours.Median() - baseline.Median()) / baseline.Median()
		return fmt.Sprintf("%+.1f%%", excess), excess <= percent
	}}
}

func addsAtMost(nanoseconds float64) goal {
	return goal{text: fmt.Sprintf("%g ns of our own", nanoseconds), judge: func(ours, baseline *Result) (string, bool) {
		own := ours.Median() - baseline.Median()
		return ours.format(own), own <= nanoseconds
	}}
}

// prompt allows 1% of a kernel's microseconds or 50, whichever is more, and shows what that costs.
func prompt(length int) goal {
	allowed := max(50, float64(length)/100)
	return goal{text: fmt.Sprintf("%g µs later", allowed), judge: func(ours, baseline *Result) (string, bool) {
		delay := (ours.Median() - baseline.Median()) / 1000
		return strings.TrimSuffix(fmt.Sprintf("%+.0f µs, %s", delay, ours.counts()), ", "), delay <= allowed
	}}
}

// The counters cover the process, so the first launch of a batch, which borrows a
// driver stream, shows as a small fraction.
var leanLaunch = goal{text: "0 allocations, 1 cgo call", judge: func(ours, _ *Result) (string, bool) {
	return ours.counts(), ours.count("allocs/op") < 0.05 && ours.count("cgo-calls/op") < 1.05
}}

// flat allows for the workers and collector threads that Go starts only when there
// is work for them.
func flat(few string) goal {
	return goal{text: "flat: 2 more a core at most", reference: few, judge: func(ours, few *Result) (string, bool) {
		growth := ours.Median() - few.Median()
		return fmt.Sprintf("%+.0f from 100 waiters", growth), growth <= float64(2*runtime.GOMAXPROCS(0))
	}}
}

const queued4 = "Queued/args=4/threads=1"

func via(name, way string) string { return name + "/via=" + way }

var hostTargets = []target{
	{"Stream.Launch", "gorgonia/cu's Function.Launch", via(queued4, viaGo), via(queued4, viaGorgonia), faster(2.5)},
	{"Stream.Launch", "bare cuLaunchKernel", via(queued4, viaGo), via(queued4, viaC), leanLaunch},
	{"mgpuModuleGetFunction + mgpuLaunchKernel", "bare cuLaunchKernel", via(queued4, viaABI), via(queued4, viaC), addsAtMost(100)},
}

func gpuTargets() []target {
	targets := []target{
		{"Synchronous launch, MLIR 22", "the wrappers' nine calls", via("Sync", viaMLIR22), via("Sync", viaWrappers22), faster(2)},
		{"Synchronous launch, MLIR 22", "bare launch + synchronize", via("Sync", viaMLIR22), via("Sync", viaC), within(10)},
		{"Synchronous launch, MLIR 19", "a module load per launch", via("Sync", viaMLIR19), via("Sync", viaWrappers19), faster(10)},
		{"Queued launch, MLIR 22", "bare cuLaunchKernel", via(queued4, viaMLIR22), via(queued4, viaC), within(3)},
		{"Queued launch, Go", "bare cuLaunchKernel", via(queued4, viaGo), via(queued4, viaC), within(3)},
		{"100 kernels as a graph, Go", "bare launches (host time)", via("Graph", viaGo), via("HundredLaunches", viaC), faster(5)},
		{"100 kernels as a graph, MLIR 22", "the same loop of launches (host time)", via("Graph", viaMLIR22), via("HundredLaunches", viaMLIR22), faster(10)},
	}
	for _, way := range []struct{ via, label string }{{viaABI, ", C ABI"}, {viaGo, ", Go"}} {
		beside := func(label, against, name string) target {
			return target{label + way.label, against, via(name, way.via), via(name, viaC), faster(2)}
		}
		targets = append(targets,
			beside("50 µs kernel to continuation", "cuLaunchHostFunc", wakeName(shortKernel)),
			beside("5 ms kernel to continuation", "cuLaunchHostFunc", wakeName(mediumKernel)),
			beside("Allocate, launch, free", "cuMemAlloc and cuMemFree", "AllocLaunchFree"),
			target{"10,000 waiting coroutines" + way.label, "a blocked thread each",
				via(waitersName(manyWaiters), way.via), via(waitersName(manyWaiters), viaC), flat(via(waitersName(fewWaiters), way.via))})
		for _, length := range []int{shortKernel, mediumKernel, longKernel, longestKernel} {
			name := wakeName(length)
			targets = append(targets, target{
				fmt.Sprintf("Delay after a kernel of %v%s", time.Duration(length)*time.Microsecond, way.label), "spinning on cuEventQuery",
				via(name, way.via), via(name, viaEventQuery), prompt(length),
			})
		}
	}
	return targets
}

func (r *Results) targets() []target {
	if r.HostOnly {
		return hostTargets
	}
	return gpuTargets()
}

// applies reports whether the targets are about the driver that was measured.
func (r *Results) applies() bool { return r.HostOnly || r.Device.IsGPU() }

// Targets has a row for each target, under a row of headings. A GPU's targets get
// figures only from a GPU.
func (r *Results) Targets() [][]string {
	rows := [][]string{{"Measure", "Against", "Ours", "Baseline", "Result", "Target", "Verdict"}}
	for _, t := range r.targets() {
		rows = append(rows, r.judge(t))
	}
	return rows
}

func (r *Results) judge(t target) []string {
	ours, baseline, reference := r.find(t.ours), r.find(t.baseline), r.find(cmp.Or(t.reference, t.baseline))
	without := func(why string) []string { return []string{t.measure, t.against, "", "", "", t.text, why} }
	switch {
	case !r.applies():
		return without("not yet measured")
	case !ours.Measured():
		return without(ours.figure())
	case !reference.Measured():
		return without("baseline " + reference.figure())
	}
	result, met := t.judge(ours, reference)
	verdict := "missed"
	if r.Quick {
		verdict = "too short to judge"
	} else if met {
		verdict = "met"
	}
	return []string{t.measure, t.against, ours.figure(), baseline.figure(), result, t.text, verdict}
}

// Speedups are the targets' ratios, for a chart.
func (r *Results) Speedups() []measure.Bar {
	var bars []measure.Bar
	for _, t := range r.targets() {
		if ours, baseline := r.find(t.ours), r.find(t.baseline); r.applies() && t.speedup && ours.Measured() && baseline.Measured() {
			bars = append(bars, measure.Bar{Label: t.measure, Ratio: speedup(ours, baseline)})
		}
	}
	return bars
}

// Headline compares Stream.Launch with gorgonia/cu, as "vs gorgonia/cu 2.9x".
func (r *Results) Headline() string {
	ours, theirs := r.find(via(queued4, viaGo)), r.find(via(queued4, viaGorgonia))
	switch {
	case theirs != nil && theirs.Absent:
		return "vs gorgonia/cu not measured: its worker needs cuda.h to build; see make bench-launch"
	case !ours.Measured() || !theirs.Measured():
		return "vs gorgonia/cu not measured"
	default:
		return fmt.Sprintf("vs gorgonia/cu %.1fx", speedup(ours, theirs))
	}
}
