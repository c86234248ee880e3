package sched

import "time"

// A host thread that starts tasks usually goes on computing, so a pool with a worker for each
// core has one thread too many until that thread waits. The kernel would share the cores out
// in slices of milliseconds, and a core would then idle at the end of each parallel loop.

// standBy naps while host threads and the other workers use every core. The worker still
// counts as a searcher, so nobody wakes another. Tasks may spin for each other, so it does
// not stand by for ever: it takes a job once no worker has begun one for longestStandBy.
// Workers that do begin jobs come to every waiting job in the end.
func (w *Worker) standBy() {
	p := w.pool
	if p.threads == nil {
		return
	}
	napping := p.napping.Load()
	if !w.oneTooMany(napping) || !p.napping.CompareAndSwap(napping, napping+1) {
		return
	}
	defer p.napping.Add(-1)
	progress, since := p.threads.Progress(), now()
	for nap := shortestNap; w.oneTooMany(p.napping.Load() - 1); nap = min(4*nap, longestNap) {
		queues := p.foreign.list()
		asleep, used := now(), processorTime(queues)
		p.threads.Nap(w, nap)
		used = processorTime(queues) - used
		if slept := now() - asleep; used < slept*time.Duration(p.cores)-slept/2 { // A core seems free.
			for _, q := range queues {
				q.NotBusy()
			}
			// On a loaded machine the others get little time too, but more threads would not help.
			if w.hasWorked || p.awakeBut(p.napping.Load())-p.threads.AsleepInTasks() < p.cores {
				return
			}
		}
		if now()-since > longestStandBy {
			if p.threads.Progress() == progress || !p.hasWork() {
				w.grab()
				return
			}
			progress, since = p.threads.Progress(), now()
		}
	}
}

// oneTooMany reports whether there may be too few cores for the workers that are awake. Without
// a busy host thread only a new worker asks, so a pool that is larger than the machine grows
// only while its tasks block or run for long.
func (w *Worker) oneTooMany(napping int32) bool {
	p, hosts := w.pool, 0
	for _, q := range p.foreign.list() {
		if q.Busy() {
			hosts++
		}
	}
	return (hosts > 0 || !w.hasWorked) && hosts+p.awakeBut(napping) > p.cores
}

func (p *Pool) awakeBut(napping int32) int {
	return int(p.places) - int(freePlaces(p.demand.Load())+napping)
}

func processorTime(queues []ForeignQueue) (sum time.Duration) {
	for _, q := range queues {
		sum += q.ProcessorTime()
	}
	return sum
}
