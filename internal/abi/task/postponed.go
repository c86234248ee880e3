package task

// #include "internal.h"
import "C"

import (
	"cmp"
	"container/heap"
	"container/list"

	"github.com/cuasync/cuasync/internal/abi/object"
)

// postponedJobs has the jobs that wait for a stack, in two orders.
type postponedJobs struct {
	byAge     oldestFirst
	byArrival list.List // of *postponedJob
	arrivals  uint64
}

type postponedJob struct {
	job     C.struct_job
	arrival uint64
	index   int // in byAge
	element *list.Element
}

// end names one of the two jobs that can be taken.
type end uint8

const (
	neither end = iota
	// oldest was started first, and so is what a chain of tasks waits for.
	oldest
	// latest was postponed last, and so is probably what the deepest task of a tree waits for.
	latest
)

func (p *postponedJobs) add(job C.struct_job) {
	p.arrivals++
	j := &postponedJob{job: job, arrival: p.arrivals}
	j.element = p.byArrival.PushBack(j)
	heap.Push(&p.byAge, j)
}

func (p *postponedJobs) take(from end) C.struct_job {
	j := p.byAge[0]
	if from == latest {
		j = p.byArrival.Back().Value.(*postponedJob)
	}
	p.byArrival.Remove(j.element)
	heap.Remove(&p.byAge, j.index)
	return j.job
}

// rank restores the order in which one thread started its tasks, which stealing has mixed up.
// A task that has already begun comes before them all.
func (j *postponedJob) rank() uint64 {
	if cause := object.Handle(j.job.cause); cause.Slot() != uint64(cause) { // Only a handle has a generation.
		return 0
	}
	return uint64(j.job.cause) + 1
}

// oldestFirst is a heap.Interface.
type oldestFirst []*postponedJob

func (h oldestFirst) Len() int { return len(h) }

func (h oldestFirst) Less(a, b int) bool {
	return cmp.Or(cmp.Compare(h[a].rank(), h[b].rank()), cmp.Compare(h[a].arrival, h[b].arrival)) < 0
}

func (h oldestFirst) Swap(a, b int) {
	h[a], h[b] = h[b], h[a]
	h[a].index, h[b].index = a, b
}

func (h *oldestFirst) Push(job any) {
	j := job.(*postponedJob)
	j.index, *h = len(*h), append(*h, j)
}

func (h *oldestFirst) Pop() any {
	last := len(*h) - 1
	j := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return j
}
