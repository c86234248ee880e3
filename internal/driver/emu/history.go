package emu

import (
	"fmt"
	"slices"
	"sort"

	"github.com/cuasync/cuasync/internal/kernel/simt"
)

const (
	maxHistory = 16   // accesses that a block keeps
	maxRanges  = 4096 // ranges that an access keeps, of each kind
)

// access is what one operation did to one block.
type access struct {
	label
	position
	submittedAt   tick
	reads, writes ranges
	updates       ranges     // atomic, so they race only with reads and writes
	signals       simt.Range // a hull
	sent          bool       // it made an atomic or volatile write, which something may have polled
	reader        simt.Position
	writer        simt.Position
}

// appendBlocks lists the blocks in an operation's footprint, once each.
func (d *Driver) appendBlocks(blocks []*block, o *op) []*block {
	for _, rest := range [...]ranges{o.footprint.Reads, o.footprint.Writes, o.footprint.Signals, o.footprint.Sent} {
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
		updates: ranges(o.footprint.Updates).meeting(whole), sent: len(ranges(o.footprint.Sent).meeting(whole)) > 0,
	}
	if signals := ranges(o.footprint.Signals).meeting(whole); len(signals) > 0 {
		a.signals = simt.Range{Start: signals[0].Start, End: signals[len(signals)-1].End}
	}
	if o.footprint.Fenced {
		a.signals = whole
	}
	return a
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
	if a.kind == freeWork {
		verb = "frees"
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
	a.updates = append(b.history[replaced].updates[:0], a.updates[:min(len(a.updates), maxRanges)]...)
	b.history = append(slices.Delete(b.history, replaced, replaced+1), *a)
}

func (a *access) repeatedBy(later *access) bool {
	return a.signals == later.signals && a.sent == later.sent &&
		slices.Equal(a.reads, later.reads) && slices.Equal(a.writes, later.writes) && slices.Equal(a.updates, later.updates)
}

// ranges is sorted and disjoint.
type ranges []simt.Range

// from drops the ranges that end at or before address.
func (r ranges) from(address uint64) ranges {
	return r[sort.Search(len(r), func(i int) bool { return r[i].End > address }):]
}

// meeting returns the ranges that share a byte with other.
func (r ranges) meeting(other simt.Range) ranges {
	r = r.from(other.Start)
	return r[:sort.Search(len(r), func(i int) bool { return r[i].Start >= other.End })]
}

// common returns the first bytes that are in both.
func (r ranges) common(other ranges) (_ simt.Range, ok bool) {
	for len(r) > 0 && len(other) > 0 {
		switch a, b := r[0], other[0]; {
		case a.End <= b.Start:
			r = r[1:]
		case b.End <= a.Start:
			other = other[1:]
		default:
			return simt.Range{Start: max(a.Start, b.Start), End: min(a.End, b.End)}, true
		}
	}
	return simt.Range{}, false
}
