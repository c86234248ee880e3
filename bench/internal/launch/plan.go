package launch

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/cuasync/cuasync/bench/internal/worker"
)

// A way to reach the driver, as benchmark names spell it after "via=".
const (
	viaC          = "c"           // the bare calls
	viaWrappers22 = "wrappers22"  // the calls of MLIR 22's wrappers, from C
	viaWrappers19 = "wrappers19"  // the same around a module load, as for MLIR 19
	viaEventQuery = "event-query" // a C thread that spins on cuEventQuery
	viaWriteValue = "write-value" // one that spins on a flag from cuStreamWriteValue32
	viaGo         = "go"
	viaABI        = "abi"
	viaMLIR22     = "mlir22"
	viaMLIR19     = "mlir19"
	viaGorgonia   = "gorgonia"
)

// The workers in extras need MLIR or cuda.h to build, and may be absent.
const extras = "libexec/cuasync-extras/"

var workers = map[string]string{
	viaC:          "libexec/cuasync/launch-c",
	viaWrappers22: "libexec/cuasync/launch-c",
	viaWrappers19: "libexec/cuasync/launch-c",
	viaEventQuery: "libexec/cuasync/launch-c",
	viaWriteValue: "libexec/cuasync/launch-c",
	viaGo:         "libexec/cuasync/launch-go",
	viaABI:        "libexec/cuasync/launch-abi",
	viaMLIR22:     extras + "launch-mlir22",
	viaMLIR19:     extras + "launch-mlir19",
	viaGorgonia:   extras + "launch-gorgonia",
}

const (
	// queueBatch stays well inside a real driver's launch queue, so that a sample
	// is the host's time and not the GPU's.
	queueBatch = 250
	allocBatch = 20

	fewWaiters, manyWaiters = 100, 10_000
	// Kernels of several lengths, in microseconds, since a poller backs off.
	shortKernel, mediumKernel, longKernel, longestKernel = 50, 5000, 20_000, 500_000
)

// Case is one benchmark.
type Case struct {
	Name    string // without "Benchmark"
	Unit    string
	program string
	request worker.Request
	// alone runs it once, in a process of its own.
	alone bool
	// Baseline says that it measures something other than cuasync.
	Baseline bool
}

// plan collects cases.
type plan []Case

// add adds a case for each way. The C worker's further ways are scenarios of its own.
func (p *plan) add(name string, r worker.Request, ways ...string) {
	for _, way := range ways {
		c := Case{Name: via(name, way), Unit: "ns/op", program: workers[way], request: r}
		c.Baseline = c.program == workers[viaC] || way == viaGorgonia
		if way != viaC && c.program == workers[viaC] {
			c.request.Scenario = way
		}
		if r.Scenario == "waiters" {
			c.Unit, c.alone = "threads", true
		}
		*p = append(*p, c)
	}
}

func oneThread(scenario string, size, batch, samples int) worker.Request {
	return worker.Request{Scenario: scenario, Size: size, Threads: 1, Batch: batch, Samples: samples}
}

// addQueued shares the samples among the threads, which a real driver runs in turn.
func (p *plan) addQueued(samples int) {
	for _, threads := range []int{1, min(max(runtime.GOMAXPROCS(0), 2), 8)} {
		for _, args := range []int{0, 4, 32} {
			r := worker.Request{Scenario: "queued", Size: args, Threads: threads, Batch: queueBatch, Samples: samples / threads}
			p.add(fmt.Sprintf("Queued/args=%d/threads=%d", args, threads), r, viaC, viaGo, viaGorgonia, viaABI, viaMLIR22)
		}
	}
	// Repeating one kernel is a runtime's best case.
	p.add("Alternating", oneThread("alternate", 4, queueBatch, samples), viaC, viaGo, viaGorgonia, viaABI)
}

// hostPlan is what can run over the empty driver.
func hostPlan() plan {
	var p plan
	p.addQueued(800)
	p.add("Sync", oneThread("sync", 4, queueBatch, 200), viaC, viaWrappers22, viaGo, viaABI, viaMLIR22, viaMLIR19)
	p.add("HundredLaunches", oneThread("hundred", 4, 2, 200), viaC, viaMLIR22)
	p.add("Graph", oneThread("graph", 4, queueBatch, 200), viaC, viaMLIR22)
	p.add("AllocLaunchFree", oneThread("alloc", 4, allocBatch, 1000), viaC, viaGo, viaABI)
	return p
}

// devicePlan needs a driver that runs kernels. Its sizes give a round of several
// seconds if a launch takes microseconds and a module load under a millisecond.
func devicePlan(gpu bool) plan {
	var p plan
	p.addQueued(120)
	p.add("Sync", oneThread("sync", 4, 1, 2000), viaC, viaWrappers22, viaGo, viaABI, viaMLIR22, viaMLIR19)
	p.add("Sync", oneThread("sync", 4, 1, 200), viaWrappers19)
	p.add("HundredLaunches", oneThread("hundred", 4, 1, 200), viaC, viaMLIR22)
	p.add("Graph", oneThread("graph", 4, 1, 200), viaC, viaGo, viaMLIR22)
	// This precedes the gates: once a program has registered memory, mgpuMemFree waits.
	p.add("AllocLaunchFree", oneThread("alloc", 4, allocBatch, 100), viaC, viaGo, viaABI)
	p.add(wakeName(shortKernel), oneThread("wake", shortKernel, 1, 400), viaC, viaEventQuery, viaWriteValue, viaGo, viaABI)
	p.add(wakeName(mediumKernel), oneThread("wake", mediumKernel, 1, 40), viaC, viaEventQuery, viaWriteValue, viaGo, viaABI)
	p.add(wakeName(longKernel), oneThread("wake", longKernel, 1, 8), viaC, viaEventQuery, viaGo, viaABI)
	p.add(wakeName(longestKernel), oneThread("wake", longestKernel, 1, 1), viaEventQuery, viaGo, viaABI)
	p.add(waitersName(fewWaiters), oneThread("waiters", fewWaiters, 1, 1), viaC, viaGo, viaABI)
	p.add(waitersName(manyWaiters), oneThread("waiters", manyWaiters, 1, 1), viaGo, viaABI)
	if gpu { // a CI machine may not allow so many threads
		p.add(waitersName(manyWaiters), oneThread("waiters", manyWaiters, 1, 1), viaC)
	}
	return p
}

func wakeName(microseconds int) string { return fmt.Sprintf("Wake/kernel=%dus", microseconds) }
func waitersName(count int) string     { return fmt.Sprintf("Waiters/count=%d", count) }

// shortened is the plan with just enough work to show that it runs.
func (p plan) shortened() plan {
	p = slices.Clone(p)
	for i := range p {
		r := &p[i].request
		r.Batch, r.Samples = min(r.Batch, 10), min(r.Samples, 4)
	}
	return p
}
