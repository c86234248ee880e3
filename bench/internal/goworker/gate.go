package goworker

import (
	"log"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/bench/internal/worker"
	"github.com/cuasync/cuasync/cuda"
)

// threadsStart gives a runtime that would start a thread for each waiter the time to do so.
const threadsStart = 50 * time.Millisecond

// gate runs a kernel that ends when the host says so.
type gate struct {
	*job
	kernel        *cuda.Kernel
	words         cuda.Buffer[uint32]
	open, entered *uint32
	woken         chan time.Time
	// asleep is how long the sampler has slept beside kernels, and busy the process's CPU time meanwhile.
	asleep, busy time.Duration
}

func (j *job) newGate() *gate {
	words := worker.Must(cuda.AllocPinned[uint32](j.stream, 2))
	host := worker.Must(words.Host())
	return &gate{j, worker.Must(j.module.Kernel("gate")), words, &host[0], &host[1], make(chan time.Time, j.Size+1), 0, 0}
}

// block starts the kernel, and returns once it runs with that many waiters behind it.
func (g *gate) block(waiters int) {
	atomic.StoreUint32(g.open, 0)
	atomic.StoreUint32(g.entered, 0)
	worker.Check(g.stream.Launch(g.kernel, oneThread, g.words.Arg()))
	events := make([]*cuda.Event, min(waiters, worker.WaitedEvents))
	for i := range events {
		events[i] = g.stream.Record()
	}
	for i := range waiters {
		events[i%len(events)].OnReady(g.wake)
	}
	for atomic.LoadUint32(g.entered) == 0 {
		runtime.Gosched()
	}
}

func (g *gate) wake(err error) {
	g.woken <- time.Now()
	worker.Check(err)
}

// release ends the kernel, and returns the time until the last waiter ran.
func (g *gate) release(waiters int) (latency time.Duration) {
	if len(g.woken) > 0 {
		log.Fatal("a continuation ran before its kernel ended")
	}
	opened := time.Now()
	atomic.StoreUint32(g.open, 1)
	for range waiters {
		latency = (<-g.woken).Sub(opened)
	}
	return latency
}

func (g *gate) wakeLatency() float64 {
	g.block(1)
	start, length := time.Now(), time.Duration(g.Size)*time.Microsecond
	if length >= worker.ShortestSleep {
		before := processTime()
		time.Sleep(length)
		g.asleep, g.busy = g.asleep+time.Since(start), g.busy+processTime()-before
	}
	for time.Since(start) < length {
		runtime.Gosched()
	}
	return float64(g.release(1))
}

func (g *gate) counts() map[string]float64 {
	if g.asleep == 0 {
		return nil
	}
	return map[string]float64{"cores": float64(g.busy) / float64(g.asleep)}
}

func processTime() time.Duration {
	var now unix.Timespec
	worker.Check(unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now))
	return time.Duration(now.Nano())
}

func (g *gate) waitingThreads() float64 {
	g.block(g.Size)
	defer g.release(g.Size)
	time.Sleep(threadsStart)
	return float64(len(worker.Must(os.ReadDir("/proc/self/task"))))
}
