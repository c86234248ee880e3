package emu

import (
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/kernel/check"
)

// Submitting work starts nothing. Ready streams are run by the first of:
//
//   - a caller that waits for them, on its own goroutine, so that a launch and a
//     synchronize need no hand-off. It runs only work that its wait needs: any
//     other kernel might spin until the caller's next call.
//   - goroutines started when a caller waits for or queries something else.
//   - goroutines started by a timer, for a host that never calls again.
//
// Every ready stream gets a goroutine, so kernels that wait for each other
// overlap. With a seed, seeded.go decides all this instead.
type scheduler struct {
	seeded         *seeded // nil without a seed
	ready          []*stream
	oldest, newest *op // the pending ops, in the order of submission
	spare          *op
	spares         int

	starting int // workers that have yet to take a stream
	timer    *time.Timer
	armed    bool
	// lingering points to the flag that calls back a worker which has run out of work.
	lingering *atomic.Bool
}

const (
	// startDelay is long enough for a caller to get from a launch to its wait.
	startDelay = 200 * time.Microsecond
	// lingerTime is how long a worker stays ready after its last operation. Starting a
	// goroutine on another core takes longer, and a caller that polls would wait for that.
	lingerTime  = 30 * time.Microsecond
	maxSpareOps = 256
)

func (d *Driver) makeReady(s *stream) {
	if s.state = ready; d.seeded != nil {
		d.joinTurns(s)
		return
	}
	s.readyIndex = len(d.ready)
	d.ready = append(d.ready, s)
	d.armTimer()
}

func (d *Driver) armTimer() {
	if d.armed {
		return
	}
	d.armed = true
	if d.timer == nil {
		d.timer = time.AfterFunc(startDelay, d.onTimer)
	} else {
		d.timer.Reset(startDelay)
	}
}

func (d *Driver) onTimer() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.armed = false
	d.dispatch()
}

// hasten gets the work going that a point needs, without waiting for it.
func (d *Driver) hasten(p point) {
	if d.seeded != nil {
		d.addNeed(p)
	} else {
		d.dispatch()
	}
}

// dispatch starts goroutines for the ready streams.
func (d *Driver) dispatch() {
	for len(d.ready) > d.starting {
		d.startWorker()
	}
}

func (d *Driver) startWorker() {
	d.starting++
	if d.lingering != nil {
		d.lingering.Store(true)
		d.lingering = nil
		return
	}
	go d.work()
}

func (d *Driver) work() {
	d.mu.Lock()
	defer d.mu.Unlock()
	var called atomic.Bool
	for again := true; again; again = d.linger(&called) {
		for d.starting--; len(d.ready) > 0; {
			d.run(d.ready[len(d.ready)-1])
		}
	}
}

// linger reports whether the worker was called back, and unlocks the driver meanwhile.
func (d *Driver) linger(called *atomic.Bool) bool {
	if d.lingering != nil {
		return false
	}
	called.Store(false)
	d.lingering = called
	d.mu.Unlock()
	for start := time.Now(); !called.Load() && time.Since(start) < lingerTime; {
		runtime.Gosched()
	}
	d.mu.Lock()
	if d.lingering == called {
		d.lingering = nil
	}
	return called.Load()
}

// run executes the head of a ready stream, and unlocks the driver meanwhile.
func (d *Driver) run(s *stream) {
	last := d.ready[len(d.ready)-1]
	d.ready[s.readyIndex], last.readyIndex = last, s.readyIndex
	d.ready = slices.Delete(d.ready, len(d.ready)-1, len(d.ready))
	d.dispatch()
	d.runHead(s)
}

// runHead is run for a stream that has been taken off the list.
func (d *Driver) runHead(s *stream) {
	s.state = running
	o := s.head
	o.cancel.Store(false)
	d.detector.Start(&o.Operation, d.tick())
	err := d.execute(o)
	d.detector.Finish(&o.Operation)
	if err == nil && d.options.Checks != NoChecks && o.Touched() {
		err = d.detector.Check(&o.Operation, o.label(), d.tick(), d.oldest == d.newest)
	}
	if err != nil {
		s.context.fail(err)
	}
	d.retire(s)
	d.advance(s)
}

func (d *Driver) execute(o *op) error {
	switch {
	case o.kind == hostWork:
		d.callHost(o)
		return nil
	case o.stream.context.err != nil:
		return nil
	case o.kind == kernelWork:
		return d.runKernel(o)
	case o.kind == sparseWork:
		return d.runSparse(o)
	case o.kind == freeWork:
		b := o.transfer.dst.block
		o.Footprint.Writes = append(o.Footprint.Writes, check.Range{Start: b.Base, End: b.Base + b.Extent})
		return nil
	default:
		return d.runTransfer(o)
	}
}

// wait returns once p is reached, and unlocks the driver meanwhile.
func (d *Driver) wait(p point) {
	for !p.reached() {
		s := p.stream
		for s.state == parked {
			s = s.head.after.stream
		}
		if s.state == ready && d.seeded == nil {
			d.run(s)
			continue
		}
		d.hasten(p)
		p.stream.wakeAt = min(p.stream.wakeAt, p.count)
		p.stream.sleepers.Wait()
	}
}

// synchronize waits for p on behalf of the host.
func (c *Context) synchronize(p position) error {
	c.d.wait(p.point())
	p.Observe(c.d.tick())
	c.printf.flush()
	return c.err
}

// query reports whether p is reached, and otherwise gets the work going.
func (c *Context) query(p position) bool {
	if c.d.seeded != nil {
		c.d.addQuery(p.point())
	}
	if !p.point().reached() {
		c.d.hasten(p.point())
		return false
	}
	p.Observe(c.d.tick())
	return true
}
