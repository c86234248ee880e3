// Package goworker is the launch benchmarks' worker for package cuda.
package goworker

import (
	"context"
	"log"
	"slices"

	"github.com/cuasync/cuasync/bench/internal/worker"
	"github.com/cuasync/cuasync/cuda"
)

var oneThread = cuda.Cover(1, 1)

// job is one goroutine's stream and what it launches.
type job struct {
	worker.Request
	module *cuda.Module
	stream *cuda.Stream
	buffer cuda.Buffer[byte]
}

// Serve answers requests until its input ends.
func Serve() {
	device := worker.Must(worker.Must(cuda.Open(cuda.NVIDIA)).Device(0))
	module := worker.Must(device.LoadModule(worker.Kernels))
	worker.Serve(func(r worker.Request) worker.Job {
		j := &job{Request: r, module: module, stream: device.NewStream()}
		j.buffer = worker.Must(cuda.Alloc[byte](j.stream, 256))
		scenario := j.scenario()
		scenario.Drain, scenario.Close = j.drain, j.close
		return scenario
	})
}

func (j *job) scenario() worker.Job {
	switch j.Scenario {
	case "queued":
		return worker.Job{Repeat: j.queued(j.stream)}
	case "alternate":
		return worker.Job{Repeat: j.alternate()}
	case "sync":
		return worker.Job{Repeat: j.synchronous()}
	case "graph":
		return worker.Job{Repeat: j.replay()}
	case "alloc":
		return worker.Job{Repeat: j.allocate()}
	case "wake":
		g := j.newGate()
		return worker.Job{Sample: g.wakeLatency, Counts: g.counts}
	case "waiters":
		return worker.Job{Sample: j.newGate().waitingThreads}
	}
	log.Fatalf("there is no scenario %s", j.Scenario)
	return worker.Job{}
}

func (j *job) drain() { worker.Check(j.stream.Synchronize(context.Background())) }

func (j *job) close() {
	worker.Check(j.buffer.Free())
	worker.Check(j.stream.Close())
}

// queued makes four arguments afresh for each launch, as a program would.
func (j *job) queued(s *cuda.Stream) func(count int) {
	kernel, b := worker.Must(j.module.Kernel(j.Kernel())), j.buffer
	if j.Size == 4 {
		return func(count int) {
			for i := range count {
				worker.Check(s.Launch(kernel, oneThread, b.Arg(), b.Arg(), cuda.Scalar(int32(i)), cuda.Scalar(float32(1))))
			}
		}
	}
	args := slices.Repeat([]cuda.Arg{b.Arg(), b.Arg(), cuda.Scalar(int32(1)), cuda.Scalar(float32(1))}, j.Size/4)
	return func(count int) {
		for range count {
			worker.Check(s.Launch(kernel, oneThread, args...))
		}
	}
}

func (j *job) alternate() func(count int) {
	kernels, b := [2]*cuda.Kernel{worker.Must(j.module.Kernel("k4")), worker.Must(j.module.Kernel("other4"))}, j.buffer
	return func(count int) {
		for i := range count {
			worker.Check(j.stream.Launch(kernels[i&1], oneThread, b.Arg(), b.Arg(), cuda.Scalar(int32(i)), cuda.Scalar(float32(1))))
		}
	}
}

func (j *job) synchronous() func(count int) {
	launch := j.queued(j.stream)
	return func(count int) {
		for range count {
			launch(1)
			j.drain()
		}
	}
}

func (j *job) replay() func(count int) {
	graph := worker.Must(j.stream.Capture(func(s *cuda.Stream) error {
		j.queued(s)(worker.GraphKernels)
		return nil
	}))
	return func(count int) {
		for range count {
			worker.Check(j.stream.LaunchGraph(graph))
		}
	}
}

// allocate waits at the end of its batch, since the baseline's frees may wait.
func (j *job) allocate() func(count int) {
	kernel := worker.Must(j.module.Kernel("k4"))
	return func(count int) {
		for i := range count {
			b := worker.Must(cuda.Alloc[byte](j.stream, worker.AllocationBytes))
			worker.Check(j.stream.Launch(kernel, oneThread, b.Arg(), b.Arg(), cuda.Scalar(int32(i)), cuda.Scalar(float32(1))))
			worker.Check(b.Free())
		}
		j.drain()
	}
}
