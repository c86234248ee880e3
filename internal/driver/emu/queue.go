package emu

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/driver/emu/order"
	"github.com/cuasync/cuasync/internal/driver/sparse"
)

// A stream is in one of four states, and advance moves it between them:
//
//	idle     its queue is empty
//	parked   its head waits for a point of another stream, which lists it as a dependent
//	ready    its head can start, and the scheduler lists it
//	running  a goroutine is executing its head
//
// Only a running stream occupies a goroutine.
type stream struct {
	owned
	handle   uintptr // zero for the legacy stream, and for a graph's inner streams
	number   uint64  // for messages
	priority int

	head, tail           *op
	submitted, completed uint64
	state                queueState
	readyIndex           int
	needed               uint64 // with a seed, the most that the host has needed completed

	// Sleepers and dependents are woken once completed reaches wakeAt.
	wakeAt     uint64
	sleepers   sync.Cond
	dependents []*stream

	timeline order.Timeline
	hardwareStream
	capture  *capture
	frontier []int // during capture, the nodes that the next one depends on
}

type queueState uint8

const (
	idle queueState = iota
	parked
	ready
	running
)

// maxQueued is the queue length at which a submitting call blocks, as the
// driver's does, so that a host which runs ahead uses bounded memory.
const maxQueued = 1 << 16

// point is the moment at which a stream has completed count operations. The
// zero point is always reached.
type point struct {
	stream *stream
	count  uint64
}

func (p point) reached() bool { return p.count == 0 || p.stream.completed >= p.count }

// position is a point, together with all that comes before it.
type position struct {
	stream *stream
	order.Position
}

func (p position) point() point { return point{p.stream, p.Count()} }

func (s *stream) end() position { return position{s, s.timeline.End(s.submitted)} }

type workKind uint8

const (
	waitWork  workKind = iota // holds the stream until after is reached
	stampWork                 // notes the time
	kernelWork
	copyWork
	fillWork
	hostWork
	sparseWork
	freeWork // of the block in transfer.dst
)

// work is what an operation does. Graphs keep it and submit it many times.
type work struct {
	kind     workKind
	after    point
	stamp    *time.Time
	launch   launch
	transfer transfer
	host     hostCall
	sparse   *sparse.Operation
}

// op is work in a stream's queue. Ops are recycled as soon as they complete.
type op struct {
	work
	order.Operation
	stream       *stream
	next         *op         // in its stream
	older, newer *op         // among all pending ops
	cancel       atomic.Bool // stops it while it runs
}

// point is reached when the operation completes.
func (o *op) point() point { return point{o.stream, o.Count()} }

func (c *Context) newStream() *stream {
	s := &stream{owned: owned{c}, wakeAt: math.MaxUint64}
	s.timeline = c.timelines.NewTimeline(s)
	s.sleepers.L = &c.d.mu
	return s
}

// enqueue appends a copy of w to the stream.
func (d *Driver) enqueue(s *stream, w *work) {
	o := d.spare
	if o == nil {
		o = new(op)
	} else {
		d.spare, o.next = o.next, nil
		d.spares--
	}
	buffer := o.launch.arguments[:0]
	buffer = append(buffer, w.launch.arguments...)
	o.work = *w
	o.launch.arguments = buffer
	s.submitted++
	o.stream, o.Position, o.SubmittedAt = s, s.timeline.End(s.submitted), d.tick()
	d.addPending(o)
	if s.head == nil {
		s.head, s.tail = o, o
		d.advance(s)
	} else {
		s.tail.next, s.tail = o, o
	}
}

// order makes the later work of s wait for p.
func (d *Driver) order(s *stream, p position) {
	if p.stream == nil || p.stream == s {
		return
	}
	s.timeline.Learn(p.Position, s.submitted)
	if p.stream.context != s.context {
		s.context.imports.timeline.Learn(p.Position, 0)
	}
	if !p.point().reached() {
		d.enqueue(s, &work{kind: waitWork, after: p.point()})
	}
}

// advance passes the waits and time stamps at the head of a stream that nobody
// is running, and leaves it idle, parked or ready.
func (d *Driver) advance(s *stream) {
	for o := s.head; o != nil; o = s.head {
		switch {
		case o.kind == stampWork:
			*o.stamp = time.Now()
		case o.kind != waitWork:
			d.makeReady(s)
			return
		case !o.after.reached():
			awaited := o.after.stream
			awaited.dependents = append(awaited.dependents, s)
			awaited.wakeAt = min(awaited.wakeAt, o.after.count)
			s.state = parked
			return
		}
		d.retire(s)
	}
	s.state = idle
}

// retire completes the head of a stream.
func (d *Driver) retire(s *stream) {
	o := s.head
	if s.head = o.next; s.head == nil {
		s.tail = nil
	}
	s.completed++
	d.removePending(o)
	if d.spares < maxSpareOps {
		o.work, o.stream = work{launch: launch{arguments: o.launch.arguments}}, nil
		o.Recycle()
		o.next, d.spare = d.spare, o
		d.spares++
	}
	d.reclaim()
	if s.completed < s.wakeAt {
		return
	}
	// Whoever is not yet satisfied lowers wakeAt again.
	s.wakeAt = math.MaxUint64
	s.sleepers.Broadcast()
	dependents := s.dependents
	s.dependents = nil
	for _, dependent := range dependents {
		d.advance(dependent)
	}
}

func (d *Driver) addPending(o *op) {
	o.older, o.newer = d.newest, nil
	if d.newest == nil {
		d.oldest = o
	} else {
		d.newest.newer = o
	}
	d.newest = o
}

func (d *Driver) removePending(o *op) {
	if o.older == nil {
		d.oldest = o.newer
	} else {
		o.older.newer = o.newer
	}
	if o.newer == nil {
		d.newest = o.older
	} else {
		o.newer.older = o.older
	}
	o.older, o.newer = nil, nil
}
