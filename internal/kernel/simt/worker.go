package simt

import (
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"time"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/matrix"
	"github.com/cuasync/cuasync/internal/kernel/raw"
)

// worker runs clusters of one kernel on one goroutine. It keeps one resident at a
// time, and starts more only while those seem to wait for blocks that have not
// started. Workers are pooled, with all that they have allocated.
type worker struct {
	// These two are laid out as vector.Worker.
	scratch unsafe.Pointer // one wide row, or two narrow ones
	checker access.Checker

	launch *launch
	kernel *Kernel

	resident, idle     []*cluster
	next, end          uint64 // the clusters that are claimed and not started
	claims             uint64 // the most that it may claim next
	running            *Warp
	polling, computing bool       // how warps have run out of fuel in this round
	drowsy             bool       // one has polled for long, or asked to sleep
	looping            bool       // it has called Launch.LongLoop
	solo               bool       // helpers may still be started
	random             *rand.Rand // nil without a seed
	watchBudget        int
	followBudget       int // steps through which undefined values may yet be followed

	rounds, waited int // in this launch, and since a cluster last finished

	compiled      *compiledWorker // nil while the worker interprets
	spareCompiled *compiledWorker

	room     Scratch
	buffer   []byte
	exchange *Warp

	_   [raw.CacheLineBytes]byte
	own launch // used when this is the launch's first worker
}

// Scratch is room for the steps that need more than registers. Its contents mean nothing between steps.
type Scratch struct {
	Matrices matrix.Operands
	Staging  raw.Staging
}

func (k *Kernel) newWorker() *worker {
	if wk, ok := k.workers.Get().(*worker); ok {
		return wk
	}
	return &worker{
		kernel:  k,
		checker: access.NewChecker(k.Entry.SitesEnd, k.ParamBytes, &k.shared),
		scratch: raw.NewRegisters(2 * ir.NarrowRowBytes).Base,
	}
}

func (wk *worker) work(l *launch) {
	// Registered host memory can be unmapped behind our back.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer wk.recoverFault()
	wk.join(l)
	for wk.chooseEngine(); !l.stopped() && (len(wk.resident) > 0 || wk.admit()); {
		finished := wk.round()
		if wk.rounds++; wk.compiled == nil {
			wk.chooseEngine()
		}
		if wk.solo {
			wk.solo = !l.startHelpers(wk.kernel)
		}
		if wk.waited++; finished {
			wk.waited = 0
		} else {
			wk.wait(wk.waited)
		}
	}
	if wk.checker.End(); wk.watchBudget <= 0 && !l.sampling {
		l.variant.watched.add(&l.Launch)
	}
}

func (wk *worker) join(l *launch) {
	wk.launch, wk.solo, wk.random = l, l == &wk.own, nil
	wk.next, wk.end, wk.rounds, wk.waited, wk.compiled = 0, 0, 0, 0, nil
	wk.claims, wk.watchBudget, wk.looping = shortestClaim, watchedAccesses, false
	if l.sampling && wk.solo {
		wk.watchBudget = min(watchedAccesses, sampledAccesses)
	} else if l.sampling {
		wk.watchBudget = 0
	}
	if wk.followBudget = followedSteps; l.Strict {
		wk.followBudget = math.MaxInt
	}
	wk.checker.Begin(l.Memory, l.Args)
	if len(wk.idle) > 0 && wk.idle[0].shape != l.shape {
		wk.idle = nil
	}
	if l.Seed != 0 {
		wk.random = rand.New(rand.NewPCG(l.Seed, 1))
	}
}

// admit starts another cluster, if there is one.
func (wk *worker) admit() bool {
	l := wk.launch
	if wk.next == wk.end {
		wk.checker.PublishCounts()
		most := uint64(1)
		if !wk.solo {
			most, wk.claims = wk.claims, min(2*wk.claims, longestClaim)
		}
		if wk.next, wk.end = l.claim(most); wk.next == wk.end {
			return false
		}
	}
	var c *cluster
	if last := len(wk.idle) - 1; last >= 0 {
		c, wk.idle = wk.idle[last], wk.idle[:last]
	} else {
		c = newCluster(wk, l.shape)
	}
	wk.running = c.warps[0]
	c.start(l.clusterID(wk.next), wk.watchesNext())
	wk.next++
	wk.resident = append(wk.resident, c)
	return true
}

// watchesNext reports whether the race detector is to watch the next cluster.
func (wk *worker) watchesNext() bool {
	l, oneIn := wk.launch, uint64(watchedOneIn)
	if l.sampling {
		oneIn = sampledOneIn
	}
	return l.Strict || l.Warn != nil && (wk.watchBudget > 0 || (wk.next+1)%oneIn == 0 || wk.next == l.count-1)
}

// round runs every resident cluster for a while, and reports whether one finished.
func (wk *worker) round() (finished bool) {
	wk.polling, wk.computing, wk.drowsy = false, false, false
	kept := wk.resident[:0]
	for _, c := range wk.resident {
		c.rounds++
		if c.round(wk); c.liveBlocks > 0 {
			kept = append(kept, c)
		} else {
			wk.idle = append(wk.idle, c)
			finished = true
		}
	}
	wk.resident = kept
	return finished
}

// wait follows a round in which no cluster finished. If they all poll, what they
// wait for may be a block that has not started, another core, or the host.
func (wk *worker) wait(rounds int) {
	l, more := wk.launch, 0
	idle := wk.polling && !wk.computing
	if age := wk.resident[0].rounds; l.LongLoop != nil && !wk.looping && (age >= longRounds || idle && age >= longPollingRounds) {
		wk.looping = true
		l.LongLoop()
	}
	switch {
	case idle:
		more, wk.claims = len(wk.resident), shortestClaim
	case rounds%patientRounds == 0:
		more = 1
	default:
		return
	}
	wk.checker.PublishCounts()
	room := int(wk.kernel.residentBlocks(&l.Launch)/l.shape.cluster.Volume()) - len(wk.resident)
	for range min(more, room) {
		wk.admit()
	}
	if idle && wk.drowsy && rounds > busyRounds {
		time.Sleep(idleSleep)
	} else if idle {
		runtime.Gosched()
	}
}

// recoverFault is the one place where a kernel's fault becomes an error.
func (wk *worker) recoverFault() {
	switch r := recover().(type) {
	case nil:
	case *check.Fault:
		wk.launch.fail(r)
	case interface{ Addr() uintptr }:
		w := wk.running
		if wk.compiled != nil && wk.compiled.inside {
			w = wk.compiled.blame(r.Addr())
		}
		wk.launch.fail(w.fault(w.active.First(), driver.ErrIllegalAddress, "the host has unmapped or protected the memory at %#x", r.Addr()))
	default:
		wk.launch.fail(driver.ErrLaunchFailed.Errorf("kernel %s: internal error in the emulator: %v\n%s", wk.kernel.Name, r, debug.Stack()))
	}
}
