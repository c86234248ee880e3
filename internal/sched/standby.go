package sched

import "time"

// A host thread that starts tasks usually goes on computing, so a pool with a worker for each
// core has one thread too many until that thread waits. The kernel would share the cores out
// in slices of milliseconds, and a core would then idle at the end of each parallel loop.

// standBy naps while host threads and the other workers use every core. The worker still
// counts as a searcher, so nobody wakes another. Tasks may spin for each other, so it does
// not stand by for ever: after longestStandBy it takes any job that is still waiting.
func (w *Worker) standBy() {
	p := w.pool
	if p.host == nil {
		return
	}
	napping := p.napping.Load()
	if !p.crowded(napping) || !p.napping.CompareAndSwap(napping, napping+1) {
		return
	}
	defer p.napping.Add(-1)
	for nap, start := shortestNap, now(); p.crowded(p.napping.Load() - 1); nap = min(4*nap, longestNap) {
		before, threads := watch(w.nextWindow()), p.foreign.list()
		asleep, used := now(), processorTime(threads)
		p.host.Nap(w, nap)
		used = processorTime(threads) - used
		if slept := now() - asleep; used < slept*time.Duration(p.cores)-slept/2 { // A core is free.
			for _, q := range threads {
				q.NotBusy()
			}
			return
		}
		if now()-start > longestStandBy {
			if inUse := w.stealOverdue(&before); w.found() || !inUse {
				return
			}
		}
	}
}

// crowded reports whether host threads leave too few cores for the workers that are awake.
func (p *Pool) crowded(napping int32) bool {
	hosts := 0
	for _, q := range p.foreign.list() {
		if q.Busy() {
			hosts++
		}
	}
	awake := int(p.places) - int(spare(p.demand.Load())+napping)
	return hosts > 0 && hosts+awake > p.cores
}

func processorTime(threads []ForeignQueue) (sum time.Duration) {
	for _, q := range threads {
		sum += q.ProcessorTime()
	}
	return sum
}
