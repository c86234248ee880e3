package sched

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"unsafe"
)

type runner struct{ f func(*Worker) }

func (r *runner) Run(w *Worker) { r.f(w) }

func job(f func(*Worker)) Job { return &runner{f} }

func idle(a Activity) bool { return !a.Busy && a.Blocked == 0 }

func TestQueueMatchesASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var (
		q     queue
		model []Job
	)
	for step := range 20000 {
		var got, want []Job
		switch n := len(model); random.IntN(5) {
		case 0, 1, 2:
			j := Job(&runner{})
			q.push(j)
			model = append(model, j)
		case 3:
			if j := q.takeNewest(); j != nil {
				got = []Job{j}
			}
			model, want = model[:max(n-1, 0)], model[max(n-1, 0):]
		case 4:
			got = q.takeOldest(nil, 3)
			want, model = model[:min((n+1)/2, 3)], model[min((n+1)/2, 3):]
		}
		if !slices.Equal(got, want) || occupied(q.epoch.Load()) != (len(model) > 0) {
			t.Fatalf("step %d: took %v, want %v; epoch %d with %d jobs", step, got, want, q.epoch.Load(), len(model))
		}
	}
	if size := unsafe.Sizeof(q); size != cacheLine {
		t.Errorf("a queue takes %d bytes, so neighbours share a cache line", size)
	}
}

func TestNoWakeUpIsLost(t *testing.T) {
	for _, workers := range []int{0, 1, 2, 64} {
		p := New(Config{Workers: workers})
		done := make(chan int)
		for i := range 3000 {
			p.Submit(job(func(*Worker) { done <- i }))
			if got := <-done; got != i {
				t.Fatalf("%d workers: job %d ran in place of %d", workers, got, i)
			}
			if i%100 == 0 {
				p.Await(idle)
			}
		}
	}
}

func TestBoundIsReachedAndKept(t *testing.T) {
	const workers = 5
	p := New(Config{Workers: workers})
	var (
		running, most atomic.Int32
		full          = make(chan struct{})
		once          sync.Once
	)
	for range 200 {
		p.Submit(job(func(*Worker) {
			n := running.Add(1)
			if n > workers {
				most.Store(n)
			} else if n == workers {
				once.Do(func() { close(full) })
			}
			<-full
			runtime.Gosched()
			running.Add(-1)
		}))
	}
	p.Await(idle)
	if most.Load() != 0 {
		t.Errorf("%d jobs ran at once on %d workers", most.Load(), workers)
	}
}

func TestAnEndlessChainStarvesNothing(t *testing.T) {
	p := New(Config{Workers: 1})
	var (
		stop  atomic.Bool
		links atomic.Int64
		link  Job
	)
	link = job(func(w *Worker) {
		if links.Add(1) == 10 {
			p.Submit(job(func(*Worker) { stop.Store(true) }))
		}
		if !stop.Load() {
			w.Ready(link)
		}
	})
	p.Submit(link)
	p.Await(idle)
	if links.Load() > 2*fairEvery {
		t.Errorf("the queued job waited for %d links", links.Load())
	}
}

func TestPlacesComeBack(t *testing.T) {
	const workers = 2
	p := New(Config{Workers: workers})
	release := make(chan struct{})
	for range 50 {
		p.Submit(job(func(*Worker) { Blocking(func() { Blocking(func() { <-release }) }) }))
		p.Submit(job(func(*Worker) { runtime.Goexit() }))
	}
	p.Await(func(a Activity) bool { return a.Blocked == 50 })
	close(release)
	p.Await(idle)
	for p.demand.Load() != workers { // The last worker raises it just after it counts as gone.
		if runtime.Gosched(); freePlaces(p.demand.Load()) > workers {
			t.Fatalf("the pool of %d has grown to %d", workers, freePlaces(p.demand.Load()))
		}
	}
}

func TestLockedToThread(t *testing.T) {
	if lockedToThread(findLockWord()) {
		t.Fatalf("a plain goroutine counts as locked; the lock word is %d", findLockWord())
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if !lockedToThread(findLockWord()) {
		t.Error("a locked goroutine does not count as locked")
	}
}

func TestRunNowSurvivesItsJobsAndLeavesNoGoroutine(t *testing.T) {
	p, before, ran := New(Config{}), runtime.NumGoroutine(), 0
	release := make(chan struct{})
	p.Submit(job(func(*Worker) { <-release })) // While a worker is awake, coroutines are reused.
	for i := range 30 {
		p.RunNow(job(func(*Worker) {
			if ran++; i%2 == 0 {
				runtime.LockOSThread()
			}
			if i%5 == 0 {
				runtime.Goexit()
			}
		}))
	}
	if close(release); ran != 30 || lockedToThread(findLockWord()) {
		t.Errorf("%d of 30 jobs ran, or the caller is now locked", ran)
	}
	for runtime.NumGoroutine() > before { // A leak hangs here.
		runtime.Gosched()
	}
}
