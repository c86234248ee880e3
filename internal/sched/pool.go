// Package sched runs jobs on work-stealing workers. It is the one scheduler
// behind async.Go and coro.Pool, whose default pool also runs lowered programs.
//
// A worker is a goroutine, or a C thread in a pool that has [ForeignThreads]. It is running a
// job, searching for one, or blocked in one. A worker that finds nothing exits or sleeps, so
// an idle pool costs nothing.
//
// One number, the demand word, says whether new work should wake a worker. No wake-up is lost
// because of one rule: whoever adds work reads the word afterwards, and whoever raises the word
// looks for work afterwards.
package sched

import (
	"cmp"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Job is a unit of work. It must be comparable.
type Job interface {
	Run(w *Worker)
}

// Config describes a pool.
type Config struct {
	// Workers is how many jobs may run at once. Zero sets no bound: while jobs
	// wait, one more worker is always runnable, and Go's scheduler starts it when
	// a processor is free. Jobs may then block in any way they like.
	Workers int
	// Threads, if not nil, has the workers run C code as well. It needs a bound.
	Threads ForeignThreads
}

// The demand word is the number of workers that may still start, less searcher
// for each one that is searching. So it is positive just when new work should
// start a worker. Running jobs only read it.
const searcher = 1 << 32

func freePlaces(demand int64) int32 { return int32(demand) }
func searchers(demand int64) int64  { return (int64(freePlaces(demand)) - demand) / searcher }

// Pool is a set of workers. It is safe for concurrent use and needs no closing.
type Pool struct {
	demand       *atomic.Int64
	queues       []queue
	threads      ForeignThreads
	foreign      foreignQueues
	bound        int
	places       int64 // the demand word of an idle pool
	cores        int
	lockWord     int
	maxSearchers int64
	_            [cacheLine]byte

	napping atomic.Int32
	mu      sync.Mutex
	unused  []*Worker
	created int // workers, for their names
	awake   int
	blocked int
	starts  uint64 // how often awake has grown
}

// Default returns the unbounded pool that runs the Go API's continuations.
var Default = sync.OnceValue(func() *Pool { return New(Config{}) })

// New returns an idle pool.
func New(c Config) *Pool {
	processors := runtime.GOMAXPROCS(0)
	cores := min(Cores(), runtime.NumCPU())
	p := &Pool{queues: make([]queue, processors), threads: c.Threads, bound: c.Workers, cores: cores, lockWord: findLockWord(), maxSearchers: int64(cores / 2)}
	if p.threads == nil {
		p.demand = &new(struct {
			word atomic.Int64
			_    [cacheLine - 8]byte
		}).word
	} else {
		p.demand = p.threads.Attach(p)
		if cores > 1 {
			p.maxSearchers++ // so that a worker still waking does not send a warm one to sleep
		}
	}
	p.places = int64(cmp.Or(c.Workers, math.MaxInt32))
	p.demand.Store(p.places)
	return p
}

func (p *Pool) local() *queue {
	id := processor()
	if id >= len(p.queues) {
		id %= len(p.queues)
	}
	return &p.queues[id]
}

// Submit queues jobs. It does not block.
func (p *Pool) Submit(jobs ...Job) {
	if len(jobs) > 0 {
		p.local().push(jobs...)
		p.Wake()
	}
}

// Wake starts a worker, unless one is searching or the pool is full.
func (p *Pool) Wake() {
	for d := p.demand.Load(); d > 0; d = p.demand.Load() {
		if p.demand.CompareAndSwap(d, d-1-searcher) {
			p.start()
			return
		}
	}
}

// raise adds to the demand word, and starts a worker if work is waiting.
func (p *Pool) raise(by int64) {
	if p.demand.Add(by) > 0 && p.hasWork() {
		p.Wake()
	}
}

func (p *Pool) hasWork() bool {
	if p.foreign.occupied() {
		return true
	}
	for i := range p.queues {
		if occupied(p.queues[i].epoch.Load()) {
			return true
		}
	}
	return false
}

// Activity is a snapshot of a pool.
type Activity struct {
	Busy    bool   // a job is queued or running
	Awake   int    // workers that run a job or look for one
	Blocked int    // workers between BeginBlock and EndBlock
	Starts  uint64 // differs between two snapshots if a worker began or resumed
}

// Activity returns what the pool is doing.
func (p *Pool) Activity() Activity {
	// A job that leaves a queue during the scan went to a worker that was awake
	// before it or has started since.
	p.mu.Lock()
	awake, starts := p.awake, p.starts
	p.mu.Unlock()
	queued := p.hasWork()
	p.mu.Lock()
	defer p.mu.Unlock()
	return Activity{Busy: awake > 0 || queued || starts != p.starts, Awake: p.awake, Blocked: p.blocked, Starts: p.starts}
}

// Await blocks until done accepts a snapshot of the pool, and returns that one.
// It polls, which keeps all bookkeeping for it off the workers' path.
func (p *Pool) Await(done func(Activity) bool) Activity {
	for delay := 10 * time.Microsecond; ; delay = min(2*delay, 5*time.Millisecond) {
		if a := p.Activity(); done(a) {
			return a
		}
		time.Sleep(delay)
	}
}
