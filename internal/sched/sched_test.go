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

func (r *runner) Run(w *Worker, _ uintptr) { r.f(w) }

func job(f func(*Worker)) Job { return Job{Runner: &runner{f}} }

func idle(a Activity) bool { return !a.Busy && a.Blocked == 0 }

func TestQueueMatchesASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var (
		q     queue
		model []Job
	)
	for step := range uintptr(20000) {
		var got, want []Job
		switch n := len(model); random.IntN(5) {
		case 0, 1, 2:
			j := Job{Runner: &runner{}, Arg: step}
			q.push(j)
			model = append(model, j)
		case 3:
			if j := q.takeNewest(nil); j.Runner != nil {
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
		if runtime.Gosched(); spare(p.demand.Load()) > workers {
			t.Fatalf("the pool of %d has grown to %d", workers, spare(p.demand.Load()))
		}
	}
}

// With a limit of 4, one blocked worker makes threads scarce.
func TestScarceThreadsGoToJobsInOrderAndOnlyUpToTheLimit(t *testing.T) {
	const limit, jobs = 4, 100
	p := New(Config{Workers: 1, MaxReplaced: limit})
	started, release := make(chan int, jobs), make(chan struct{})
	block := func(w *Worker) { w.Block(func() { <-release }) }
	p.Submit(job(func(w *Worker) {
		for _, order := range rand.New(rand.NewPCG(3, 4)).Perm(jobs) {
			j := job(func(w *Worker) { started <- order; block(w) })
			j.Order = uint64(order)
			p.Submit(j)
		}
		block(w)
	}))
	p.Await(func(a Activity) bool { return a.Blocked > limit })
	if free := spare(p.demand.Load()); free != 0 || len(started) != limit {
		t.Errorf("at the limit, %d jobs have started and %d places are free", len(started), free)
	}
	for want := range limit {
		if got := <-started; got != want {
			t.Errorf("job %d started in place of %d", got, want)
		}
	}
	close(release)
	if p.Await(idle); len(started) != jobs-limit {
		t.Errorf("%d of the other %d jobs ran", len(started), jobs-limit)
	}
}
