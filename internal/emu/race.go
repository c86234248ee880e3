package emu

import (
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/simt"
)

// As each operation completes, its footprint is compared with those that the
// blocks it touched have kept. Two that share a byte, one of them writing, must
// be ordered, whichever happened to run first.
//
// Kernels may also order work through memory. Atomic, volatile and fenced
// accesses count as signals: an operation that may have sent or received one is
// taken to be ordered, with all that came before it. Every shortcut and bound
// here errs towards silence.

const (
	maxHistory = 16   // accesses that a block keeps
	maxRanges  = 4096 // ranges that an access keeps, of each kind
)

// detector is the driver's part of the search.
type detector struct {
	heard      tick     // when the host may last have signalled to queued work
	lastSignal tick     // when a kernel with signals last completed
	touched    []*block // scratch
}

// access is what one operation did to one block.
type access struct {
	label
	position
	submittedAt   tick
	reads, writes ranges
	signals       simt.Range // a hull
	reader        simt.Position
	writer        simt.Position
}

// label names work for a message, and formats nothing until then.
type label struct {
	kind   workKind
	kernel string
	bytes  uint64
}

func (w *work) label() label {
	l := label{kind: w.kind, bytes: w.transfer.bytes}
	if w.kind == kernelWork {
		l.kernel = w.launch.function.kernel.Name
	}
	return l
}

func (l label) String() string {
	switch l.kind {
	case kernelWork:
		return "kernel " + l.kernel
	case copyWork:
		return fmt.Sprintf("a copy of %d bytes", l.bytes)
	case fillWork:
		return fmt.Sprintf("a fill of %d bytes", l.bytes)
	default:
		return "a host function"
	}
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

// appendBlocks lists the blocks in an operation's footprint, once each.
func (d *Driver) appendBlocks(blocks []*block, o *op) []*block {
	for _, rest := range [...]ranges{o.footprint.Reads, o.footprint.Writes, o.footprint.Signals} {
		for address := uint64(0); len(rest) > 0; rest = rest.from(address) {
			address = max(address, rest[0].Start)
			b, _ := d.lookup(address)
			if b == nil || address-b.base >= b.extent { // it was unregistered meanwhile
				address = rest[0].End
				continue
			}
			if b.listedAt != o.submittedAt {
				b.listedAt, blocks = o.submittedAt, append(blocks, b)
			}
			address = b.base + b.extent
		}
	}
	return blocks
}

// access returns the part of the footprint in a block, without copying it.
func (o *op) access(b *block) access {
	whole := simt.Range{Start: b.base, End: b.base + b.extent}
	a := access{
		label: o.label(), position: o.position, submittedAt: o.submittedAt,
		reads: ranges(o.footprint.Reads).meeting(whole), writes: ranges(o.footprint.Writes).meeting(whole),
	}
	if signals := ranges(o.footprint.Signals).meeting(whole); len(signals) > 0 {
		a.signals = simt.Range{Start: signals[0].Start, End: signals[len(signals)-1].End}
	}
	if o.footprint.Fenced {
		a.signals = whole
	}
	return a
}

// noteSignals orders a with whatever it may have signalled to or heard from.
func (d *Driver) noteSignals(b *block, a access) {
	if a.signals != (simt.Range{}) {
		d.lastSignal = d.tick()
		if b.kind.hostVisible() {
			d.heard = d.lastSignal
			a.position.signal()
		}
	}
	for i := range b.history {
		if old := &b.history[i]; (old.reaches(&a) || a.reaches(old)) && !d.ordered(old, &a) {
			old.position.signal()
			a.position.signal()
		}
	}
}

// reaches reports whether a changed memory that the other may have been watching.
func (a *access) reaches(other *access) bool {
	watched := other.signals
	return max(watched.Start, a.signals.Start) < min(watched.End, a.signals.End) || len(a.writes.meeting(watched)) > 0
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
	message := fmt.Sprintf("missing dependency: %s, and %s, the same %d bytes at offset %d of %v; no event or synchronization orders them, so they race",
		sides[0], sides[1], shared.End-shared.Start, int64(shared.Start-b.base), b)
	if d.options.Checks == WarnChecks {
		d.warn(fmt.Sprint(old.label, a.label), message)
		return nil
	}
	return driver.ErrLaunchFailed.Errorf("%s; CUASYNC_CHECKS=warn makes this a warning", message)
}

// conflict returns the first bytes that both touch and either writes.
func conflict(a, b *access) (shared simt.Range, aWrites, bWrites bool) {
	if shared, ok := a.writes.common(b.reads); ok {
		return shared, true, false
	}
	if shared, ok := a.reads.common(b.writes); ok {
		return shared, false, true
	}
	shared, _ = a.writes.common(b.writes)
	return shared, true, true
}

// locate notes where in a kernel the block was read and written.
func (a *access) locate(o *op, b *block) {
	if o.kind == kernelWork {
		a.reader, a.writer = o.footprint.Where(b.base, false), o.footprint.Where(b.base, true)
	}
}

func (a *access) describe(writes bool) string {
	verb, where := "reads", a.reader
	if writes {
		verb, where = "writes", a.writer
	}
	if where.Line == 0 {
		return fmt.Sprintf("%v on %v %s", a.label, a.stream, verb)
	}
	return fmt.Sprintf("%v on %v (first at %v) %s", a.label, a.stream, where, verb)
}

// remember adds a to a block's history, in the storage of an access that can no
// longer race, that a repeats, or that is the oldest.
func (d *Driver) remember(o *op, b *block, a *access) {
	alone := d.oldest == d.newest
	replaced := slices.IndexFunc(b.history, func(old access) bool {
		return alone && old.seenBy(d.now) || old.stream == a.stream && old.repeatedBy(a)
	})
	if replaced < 0 && len(b.history) < maxHistory {
		replaced, b.history = len(b.history), append(b.history, access{})
	}
	replaced = max(replaced, 0)
	a.locate(o, b)
	a.reads = append(b.history[replaced].reads[:0], a.reads[:min(len(a.reads), maxRanges)]...)
	a.writes = append(b.history[replaced].writes[:0], a.writes[:min(len(a.writes), maxRanges)]...)
	b.history = append(slices.Delete(b.history, replaced, replaced+1), *a)
}

func (a *access) repeatedBy(later *access) bool {
	return a.signals == later.signals && slices.Equal(a.reads, later.reads) && slices.Equal(a.writes, later.writes)
}
