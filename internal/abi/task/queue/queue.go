// Package queue is the work-stealing queue that each thread of a lowered program has.
// Adding, taking and stealing jobs are in C; see queue.h. Go's scheduler only looks at a
// queue, through [Queue], to decide whom to steal from.
package queue

// #cgo CFLAGS: -D_GNU_SOURCE -Wall
// #include "queue.h"
import "C"

import (
	"sync/atomic"
	"unsafe"
)

// Queue is Go's view of a struct queue. Any goroutine may use it while the owner works.
// Look, Urgent, Busy, NotBusy and Listed are those of sched.ForeignQueue.
type Queue C.struct_queue

// At returns the struct queue at an address in C's memory.
func At(address unsafe.Pointer) *Queue { return (*Queue)(address) }

func word(w *C.uint32_t) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(w)) }

// Oldest returns the position of the oldest job. Positions rise towards the newest.
func (q *Queue) Oldest() int64 { return atomic.LoadInt64((*int64)(&q.top)) }

func (q *Queue) end() int64 { return atomic.LoadInt64((*int64)(&q.bottom)) }

// Length returns the number of jobs.
func (q *Queue) Length() int64 { return q.end() - q.Oldest() }

// Look reports whether there are jobs. The mark changes whenever the oldest is taken.
func (q *Queue) Look() (mark uint64, occupied bool) {
	oldest := q.Oldest()
	return uint64(oldest) + atomic.LoadUint64((*uint64)(&q.emptied)), oldest < q.end()
}

// Urgent reports whether there are jobs that the owner is probably waiting for.
func (q *Queue) Urgent() bool { return word(&q.urgent).Load() != 0 && q.Length() > 0 }

// Busy reports whether the owner is a host thread that probably needs a core.
func (q *Queue) Busy() bool { return word(&q.busy).Load() != 0 }

// NotBusy makes Busy false until the owner adds its next job.
func (q *Queue) NotBusy() { word(&q.busy).Store(0) }

// Listed is the flag that says whether the scheduler looks at this queue.
func (q *Queue) Listed() *atomic.Uint32 { return word(&q.listed) }
