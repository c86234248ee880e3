package order

import (
	"fmt"
	"slices"

	kernelaccess "github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
)

// As each operation completes, its footprint is compared with those that the
// allocations it touched have kept. Two that share a byte, one of them writing, must
// be ordered, whichever happened to run first.
//
// Kernels may also order work through memory. An operation that polls memory, or
// executes a fence, is taken to be ordered with any that wrote there, and so is all
// that came before the two. The host may poll too, where it can reach. An atomic
// write that nothing polls orders nothing. Every shortcut and bound here errs
// towards silence.

// Operation is what the check knows of a kernel, a copy or other work in a stream.
type Operation struct {
	Position
	SubmittedAt Tick

	// Whoever runs the operation sets these.
	Footprint   kernelaccess.Footprint
	ReachesHost bool // it has touched memory that the host can watch

	startedAt Tick
}

// Recycle prepares for another use. It keeps the footprint's storage, unless that is large.
func (o *Operation) Recycle() {
	o.Position = Position{}
	if f := &o.Footprint; cap(f.Reads)+cap(f.Writes)+cap(f.Signals) > maxRanges {
		o.Footprint = kernelaccess.Footprint{}
	}
}

// Touched reports whether the operation has touched any memory, without which it needs no check.
func (o *Operation) Touched() bool {
	f := &o.Footprint
	return len(f.Reads)+len(f.Writes)+len(f.Signals)+len(f.Sent) > 0
}

// Race is a missing dependency. Its Topic is the same whenever operations of the same names race.
type Race struct{ Topic, Message string }

// Detector looks for missing dependencies between the operations of one driver.
type Detector struct {
	// HistoryAt returns the history of the allocation that holds an address, or nil.
	HistoryAt func(address uint64) *History
	// Report is told of each race. If it returns an error, the check stops with that.
	Report func(Race) error

	running    []*Operation
	heard      Tick       // when the host may last have signalled to queued work
	lastSignal Tick       // when a kernel with signals last completed
	touched    []*History // scratch
}

// Start notes that an operation is about to run, and empties its footprint.
func (d *Detector) Start(o *Operation, now Tick) {
	o.startedAt, o.ReachesHost = now, false
	o.Footprint.Reset()
	d.running = append(d.running, o)
}

// Finish notes that an operation has stopped running.
func (d *Detector) Finish(o *Operation) {
	i := slices.Index(d.running, o)
	d.running = slices.Delete(d.running, i, i+1)
}

// NoteHostFunction follows a host function, which may have waited for anything that the host has seen.
func (d *Detector) NoteHostFunction(now Tick) { d.heard = now }

// Check looks for a missing dependency of an operation that has just finished, and remembers
// what it touched. If it is alone, no other operation is pending.
func (d *Detector) Check(o *Operation, label Label, now Tick, alone bool) error {
	d.listTouched(o)
	defer clear(d.touched)
	for _, h := range d.touched {
		d.noteSignals(h, o.access(label, h), now)
	}
	for _, h := range d.touched {
		a := o.access(label, h)
		for i := range h.accesses {
			if err := d.compare(o, h, &h.accesses[i], &a); err != nil {
				return err
			}
		}
		h.remember(o, &a, now, alone)
	}
	return nil
}

// noteSignals orders a with whatever it may have signalled to or heard from.
func (d *Detector) noteSignals(h *History, a access, now Tick) {
	switch {
	case a.signals != (check.Range{}):
		d.lastSignal = now
		if h.HostVisible {
			d.heard = now
			a.signal()
		}
	case a.sent && h.HostVisible:
		a.Previous().signal()
		a.timeline.announced = a.count
	}
	for i := range h.accesses {
		if old := &h.accesses[i]; (old.reaches(&a) || a.reaches(old)) && !d.ordered(old, &a) {
			old.signal()
			a.signal()
		}
	}
}

// reaches reports whether a changed memory that the other may have been watching.
func (a *access) reaches(other *access) bool {
	watched := other.signals
	if watched == (check.Range{}) {
		return false
	}
	return a.sent || max(watched.Start, a.signals.Start) < min(watched.End, a.signals.End) || len(a.writes.meeting(watched)) > 0
}

// ordered reports whether events or the host put old before a.
func (d *Detector) ordered(old, a *access) bool {
	return a.includes(old.point) || old.seenBy(max(a.submittedAt, d.heard))
}

func (a *access) seenBy(t Tick) bool {
	return a.timeline.seen.knew(a.count, t) || a.timeline.group.drained.knew(uint64(a.submittedAt), t)
}

// excused reports whether a signal may have ordered two accesses. An operation
// that is still running has no footprint yet, so it is suspected of sending one
// if it follows old, and if the host or another kernel could have received it.
func (d *Detector) excused(o *Operation, old *access, c clash) bool {
	signalled := func(p point) bool {
		return p.count <= p.timeline.signalled || !c.atomic && p.count <= p.timeline.announced
	}
	return signalled(old.point) || signalled(o.point) ||
		slices.ContainsFunc(d.running, func(sender *Operation) bool {
			return sender.includes(old.point) && (d.lastSignal > sender.startedAt || sender.ReachesHost && o.SubmittedAt > sender.startedAt)
		})
}

func (d *Detector) compare(o *Operation, h *History, old, a *access) error {
	if d.ordered(old, a) {
		return nil
	}
	c, found := conflict(old, a)
	if !found || d.excused(o, old, c) {
		return nil
	}
	a.locate(o, h)
	sides := [2]string{old.describe(c.firstWrites), a.describe(c.secondWrites)}
	if old.submittedAt > a.submittedAt {
		slices.Reverse(sides[:])
	}
	message := fmt.Sprintf("missing dependency: no event orders two operations that race for %d bytes at offset %d of %v: %s them, and %s them",
		c.End-c.Start, int64(c.Start-h.Start), h.Name, sides[0], sides[1])
	return d.Report(Race{fmt.Sprint(old.label, a.label), message})
}

// clash is some bytes that two accesses touch.
type clash struct {
	check.Range
	firstWrites, secondWrites bool
	atomic                    bool // one of the two touches them atomically
}

// conflict returns the first bytes that both touch and either writes, unless both do so atomically.
func conflict(a, b *access) (_ clash, found bool) {
	type side struct {
		ranges
		writes, atomic bool
	}
	sides := func(a *access) [3]side {
		return [...]side{{a.reads, false, false}, {a.writes, true, false}, {a.updates, true, true}}
	}
	for _, first := range sides(a) {
		for _, second := range sides(b) {
			if !first.writes && !second.writes || first.atomic && second.atomic {
				continue
			}
			if shared, ok := first.common(second.ranges); ok {
				return clash{shared, first.writes, second.writes, first.atomic || second.atomic}, true
			}
		}
	}
	return clash{}, false
}
