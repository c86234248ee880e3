// Package worker is the measuring side of the launch benchmarks.
//
// A worker is a process that uses the GPU in one way: through package cuda, the C
// ABI, a lowered program, gorgonia/cu or the bare driver. It reads a [Request] from
// each line of standard input, and writes a [Reply] as one line of JSON. Any failure
// ends it, with the cause on standard error. bench/launch/c/worker.c is the same for C.
package worker

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"
)

// Kernels is the PTX that every worker launches.
//
//go:embed kernels.ptx
var Kernels []byte

// Sizes that all workers share.
const (
	GraphKernels    = 100
	AllocationBytes = 1 << 20
	// WaitedEvents is how many events the waiters share. A real driver blocks the
	// host once too much is queued behind a running kernel.
	WaitedEvents = 100
	// Beside a kernel of ShortestSleep or more, the sampler sleeps and notes the CPU time.
	ShortestSleep = time.Millisecond
)

// Request asks for Samples samples from each of Threads threads, after a quarter as
// many to warm up. A timed sample is the mean of Batch operations, in nanoseconds;
// the stream is drained between samples, off the clock.
type Request struct {
	Scenario string
	// Size is the kernel's arguments, or the microseconds that a gate kernel runs,
	// or the number of its waiters.
	Size                    int
	Threads, Batch, Samples int
}

func (r Request) String() string {
	return fmt.Sprint(r.Scenario, " ", r.Size, r.Threads, r.Batch, r.Samples)
}

// Kernel names the empty kernel that has Size arguments.
func (r Request) Kernel() string { return fmt.Sprint("k", r.Size) }

// Reply holds the samples of all threads.
type Reply struct {
	Samples []float64
	// Counts are by unit, such as "allocs/op".
	Counts map[string]float64
}

// Job is one thread's share of a request. It has Repeat, which is timed, or else
// Sample, which returns a figure of its own.
type Job struct {
	Repeat       func(count int)
	Sample       func() float64
	Drain, Close func()
	// Counts, if set, describes the samples that Sample has taken.
	Counts func() map[string]float64
}

// Serve answers requests until its input ends. It calls open on each thread.
func Serve(open func(Request) Job) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var r Request
		Must(fmt.Sscan(lines.Text(), &r.Scenario, &r.Size, &r.Threads, &r.Batch, &r.Samples))
		Check(json.NewEncoder(os.Stdout).Encode(answer(r, open)))
	}
}

func answer(r Request, open func(Request) Job) Reply {
	var reply Reply
	samples := make([][]float64, r.Threads)
	var warm, done sync.WaitGroup
	warm.Add(r.Threads)
	for thread := range samples {
		done.Go(func() {
			job := open(r)
			defer job.Close()
			job.take(r.Samples/4, r.Batch)
			warm.Done()
			warm.Wait()
			samples[thread] = job.take(r.Samples, r.Batch)
			if r.Threads == 1 && job.Repeat != nil {
				reply.Counts = job.count(r.Batch)
			} else if r.Threads == 1 && job.Counts != nil {
				reply.Counts = job.Counts()
			}
		})
	}
	done.Wait()
	reply.Samples = slices.Concat(samples...)
	return reply
}

func (j Job) take(count, batch int) []float64 {
	samples := make([]float64, count)
	for i := range samples {
		if j.Sample != nil {
			samples[i] = j.Sample()
		} else {
			start := time.Now()
			j.Repeat(batch)
			samples[i] = float64(time.Since(start)) / float64(batch)
		}
		j.Drain()
	}
	return samples
}

// count runs one more batch, so that counting is off the clock. The runtime's
// counters cover the whole process, hence one thread only.
func (j Job) count(batch int) map[string]float64 {
	defer j.Drain()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	calls := runtime.NumCgoCall()
	j.Repeat(batch)
	calls = runtime.NumCgoCall() - calls
	runtime.ReadMemStats(&after)
	return map[string]float64{
		"allocs/op":    float64(after.Mallocs-before.Mallocs) / float64(batch),
		"cgo-calls/op": float64(calls) / float64(batch),
	}
}

// Check ends the worker if there is an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must is [Check] for a call with a result.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}
