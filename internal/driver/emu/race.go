package emu

import (
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// As each operation completes, its footprint is compared with those that the
// blocks it touched have kept. Two that share a byte, one of them writing, must
// be ordered, whichever happened to run first.
//
// Kernels may also order work through memory. An operation that polls memory, or
// executes a fence, is taken to be ordered with any that wrote there, and so is all
// that came before the two. The host may poll too, where it can reach. An atomic
// write that nothing polls orders nothing. Every shortcut and bound here errs
// towards silence.

// detector is the driver's part of the search.
type detector struct {
	heard      tick     // when the host may last have signalled to queued work
	lastSignal tick     // when a kernel with signals last completed
	touched    []*block // scratch
}

// checkOrder looks for a missing dependency of an operation that has just run.
func (d *Driver) checkOrder(o *op) error {
	if d.options.Checks == NoChecks {
		return nil
	}
	d.touched = d.appendBlocks(d.touched[:0], o)
	defer clear(d.touched)
	for _, b := range d.touched {
		d.noteSignals(b, o.access(b))
	}
	for _, b := range d.touched {
		a := o.access(b)
		for i := range b.history {
			if err := d.compare(o, b, &b.history[i], &a); err != nil {
				return err
			}
		}
		d.remember(o, b, &a)
	}
	return nil
}

// noteSignals orders a with whatever it may have signalled to or heard from.
func (d *Driver) noteSignals(b *block, a access) {
	if a.sent || a.signals != (simt.Range{}) {
		d.lastSignal = d.tick()
		if b.kind.hostVisible() {
			d.heard = d.lastSignal
			a.signal()
		}
	}
	for i := range b.history {
		if old := &b.history[i]; (old.reaches(&a) || a.reaches(old)) && !d.ordered(old, &a) {
			old.signal()
			a.signal()
		}
	}
}

// reaches reports whether a changed memory that the other may have been watching.
func (a *access) reaches(other *access) bool {
	watched := other.signals
	if watched == (simt.Range{}) {
		return false
	}
	return a.sent || max(watched.Start, a.signals.Start) < min(watched.End, a.signals.End) || len(a.writes.meeting(watched)) > 0
}

// ordered reports whether events or the host put old before a.
func (d *Driver) ordered(old, a *access) bool {
	return a.includes(old.point) || old.seenBy(max(a.submittedAt, d.heard))
}

func (a *access) seenBy(t tick) bool {
	return a.stream.seen.knew(a.count, t) || a.stream.context.drained.knew(uint64(a.submittedAt), t)
}

// excused reports whether a signal may have ordered two accesses. An operation
// that is still running has no footprint yet, so it is suspected of sending one
// if it follows old, and if the host or another kernel could have received it.
func (d *Driver) excused(o *op, old *access) bool {
	return old.count <= old.stream.signalled || o.count <= o.stream.signalled ||
		slices.ContainsFunc(d.running, func(sender *op) bool {
			return sender.includes(old.point) && (d.lastSignal > sender.startedAt || sender.reachesHost && o.submittedAt > sender.startedAt)
		})
}

func (d *Driver) compare(o *op, b *block, old, a *access) error {
	if d.ordered(old, a) {
		return nil
	}
	shared, oldWrites, newWrites := conflict(old, a)
	if shared == (simt.Range{}) || d.excused(o, old) {
		return nil
	}
	a.locate(o, b)
	sides := [2]string{old.describe(oldWrites), a.describe(newWrites)}
	if old.submittedAt > a.submittedAt {
		slices.Reverse(sides[:])
	}
	message := fmt.Sprintf("missing dependency: no event orders two operations that race for %d bytes at offset %d of %v: %s them, and %s them",
		shared.End-shared.Start, int64(shared.Start-b.base), b, sides[0], sides[1])
	if d.options.Checks == WarnChecks {
		d.warn(fmt.Sprint(old.label, a.label), message)
		return nil
	}
	return driver.ErrLaunchFailed.Errorf("%s; CUASYNC_CHECKS=warn makes this a warning", message)
}

// conflict returns the first bytes that both touch and either writes, unless both do so atomically.
func conflict(a, b *access) (shared simt.Range, aWrites, bWrites bool) {
	for _, pair := range [...]struct {
		a, b             ranges
		aWrites, bWrites bool
	}{
		{a.writes, b.reads, true, false}, {a.reads, b.writes, false, true}, {a.writes, b.writes, true, true},
		{a.updates, b.reads, true, false}, {a.reads, b.updates, false, true},
		{a.updates, b.writes, true, true}, {a.writes, b.updates, true, true},
	} {
		if shared, ok := pair.a.common(pair.b); ok {
			return shared, pair.aWrites, pair.bWrites
		}
	}
	return simt.Range{}, false, false
}
