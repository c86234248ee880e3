package sched

import "time"

// Source holds requests that foreign code has posted, each on behalf of a worker
// or of an outside thread, and turns them into jobs.
type Source interface {
	// Attach and Detach bracket the time in which w is neither blocked nor gone.
	// Detach hands w what was posted on its behalf.
	Attach(w *Worker)
	Detach(w *Worker)
	// Pending reports whether there are requests that an idle worker should collect.
	Pending() bool
	// Collect hands w the requests within reach, and reports whether there were any.
	Collect(w *Worker, reach Reach) bool
	// Sweep submits every waiting request to the pool.
	Sweep()
	// Yield offers a searcher's core to other threads.
	Yield()
}

// Reach says which requests a worker collects.
type Reach uint8

// Each Reach includes those before it.
const (
	Urgent  Reach = iota // of outside threads that are likely waiting for the result
	Outside              // of all outside threads
	Overdue              // and of workers that have been in one job since the last look
)

// reserve is the last worker of a pool that has one for each core. The program's
// own thread needs a core too while it creates tasks, so that worker runs only
// while an outside thread sleeps, or when a queue stays occupied between sweeps.
type reserve struct {
	exists   bool
	sleepers int
	backlog  bool
	released bool
}

// adjustReserve applies a change to the reserve, and releases or recalls its worker.
func (p *Pool) adjustReserve(change func(*reserve)) {
	p.mu.Lock()
	r := &p.reserve
	was := r.released
	change(r)
	r.released = r.exists && (r.sleepers > 0 || r.backlog)
	now := r.released
	if was && !now {
		p.demand.Add(-1)
	} else if now && !was {
		p.demand.Add(1)
	}
	p.mu.Unlock()
	p.raise(0)
}

// Sleep calls wait on behalf of an outside thread, whose core the pool may use meanwhile.
func (p *Pool) Sleep(wait func()) {
	p.adjustReserve(func(r *reserve) { r.sleepers++ })
	defer p.adjustReserve(func(r *reserve) { r.sleepers-- })
	wait()
}

// sweep runs while any worker is awake. It serves the requests that no worker is
// free to collect.
func (p *Pool) sweep() {
	epochs := make([]uint32, len(p.queues))
	for awake := true; awake; {
		time.Sleep(sweepEvery)
		p.source.Sweep()
		backlog := false
		for i, last := range epochs {
			epochs[i] = p.queues[i].epoch.Load()
			backlog = backlog || occupied(last) && epochs[i] == last
		}
		p.adjustReserve(func(r *reserve) {
			awake = p.awake > 0
			p.sweeping = awake
			r.backlog = backlog && awake
		})
	}
}
