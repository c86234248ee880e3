package order

import (
	"fmt"
	"slices"
	"sort"

	"github.com/cuasync/cuasync/internal/kernel/check"
)

const (
	maxHistory = 16   // accesses that an allocation keeps
	maxRanges  = 4096 // ranges that an access keeps, of each kind
)

// History is what operations have lately done to one allocation.
type History struct {
	check.Range // what a kernel can reach
	Name        fmt.Stringer
	HostVisible bool

	accesses []access // oldest first
	listedAt Tick     // the last operation that touched it
}

// Label names an operation in a message, and formats nothing until then.
type Label struct {
	Kind, Name string // as "kernel" and "saxpy"; the name may be empty
	Bytes      uint64 // of a copy or a fill
	Frees      bool   // its write is a free
}

func (l Label) String() string {
	switch {
	case l.Name != "":
		return l.Kind + " " + l.Name
	case l.Bytes > 0:
		return fmt.Sprintf("%s of %d bytes", l.Kind, l.Bytes)
	}
	return l.Kind
}

// access is what one operation did to one allocation.
type access struct {
	label Label
	Position
	submittedAt   Tick
	reads, writes ranges
	updates       ranges      // atomic, so they race only with reads and writes
	signals       check.Range // a hull
	sent          bool        // it made an atomic or volatile write, which something may have polled
	reader        check.Position
	writer        check.Position
}

// listTouched lists the allocations in an operation's footprint, once each.
func (d *Detector) listTouched(o *Operation) {
	d.touched = d.touched[:0]
	for _, rest := range [...]ranges{o.Footprint.Reads, o.Footprint.Writes, o.Footprint.Signals, o.Footprint.Sent} {
		for address := uint64(0); len(rest) > 0; rest = rest.from(address) {
			address = max(address, rest[0].Start)
			h := d.HistoryAt(address)
			if h == nil || address >= h.End { // it was unregistered meanwhile
				address = rest[0].End
				continue
			}
			if h.listedAt != o.SubmittedAt {
				h.listedAt, d.touched = o.SubmittedAt, append(d.touched, h)
			}
			address = h.End
		}
	}
}

// access returns the part of the footprint in an allocation, without copying it.
func (o *Operation) access(label Label, h *History) access {
	whole := h.Range
	a := access{
		label: label, Position: o.Position, submittedAt: o.SubmittedAt,
		reads: ranges(o.Footprint.Reads).meeting(whole), writes: ranges(o.Footprint.Writes).meeting(whole),
		updates: ranges(o.Footprint.Updates).meeting(whole), sent: len(ranges(o.Footprint.Sent).meeting(whole)) > 0,
	}
	if signals := ranges(o.Footprint.Signals).meeting(whole); len(signals) > 0 {
		a.signals = check.Range{Start: signals[0].Start, End: signals[len(signals)-1].End}
	}
	if o.Footprint.Fenced {
		a.signals = whole
	}
	return a
}

// locate notes where in a kernel the allocation was read and written.
func (a *access) locate(o *Operation, h *History) {
	a.reader, a.writer = o.Footprint.Where(h.Start, false), o.Footprint.Where(h.Start, true)
}

func (a *access) describe(writes bool) string {
	verb, where := "reads", a.reader
	if writes {
		verb, where = "writes", a.writer
	}
	if a.label.Frees {
		verb = "frees"
	}
	if where.Line == 0 {
		return fmt.Sprintf("%v on %v %s", a.label, a.timeline.name, verb)
	}
	return fmt.Sprintf("%v on %v (first at %v) %s", a.label, a.timeline.name, where, verb)
}

// remember adds a to the history, in the storage of an access that can no
// longer race, that a repeats, or that is the oldest.
func (h *History) remember(o *Operation, a *access, now Tick, alone bool) {
	replaced := slices.IndexFunc(h.accesses, func(old access) bool {
		return alone && old.seenBy(now) || old.timeline == a.timeline && old.repeatedBy(a)
	})
	if replaced < 0 && len(h.accesses) < maxHistory {
		replaced, h.accesses = len(h.accesses), append(h.accesses, access{})
	}
	replaced = max(replaced, 0)
	a.locate(o, h)
	a.reads = append(h.accesses[replaced].reads[:0], a.reads[:min(len(a.reads), maxRanges)]...)
	a.writes = append(h.accesses[replaced].writes[:0], a.writes[:min(len(a.writes), maxRanges)]...)
	a.updates = append(h.accesses[replaced].updates[:0], a.updates[:min(len(a.updates), maxRanges)]...)
	h.accesses = append(slices.Delete(h.accesses, replaced, replaced+1), *a)
}

func (a *access) repeatedBy(later *access) bool {
	return a.signals == later.signals && a.sent == later.sent &&
		slices.Equal(a.reads, later.reads) && slices.Equal(a.writes, later.writes) && slices.Equal(a.updates, later.updates)
}

// ranges is sorted and disjoint.
type ranges []check.Range

// from drops the ranges that end at or before address.
func (r ranges) from(address uint64) ranges {
	return r[sort.Search(len(r), func(i int) bool { return r[i].End > address }):]
}

// meeting returns the ranges that share a byte with other.
func (r ranges) meeting(other check.Range) ranges {
	r = r.from(other.Start)
	return r[:sort.Search(len(r), func(i int) bool { return r[i].Start >= other.End })]
}

// common returns the first bytes that are in both.
func (r ranges) common(other ranges) (_ check.Range, ok bool) {
	for len(r) > 0 && len(other) > 0 {
		switch a, b := r[0], other[0]; {
		case a.End <= b.Start:
			r = r[1:]
		case b.End <= a.Start:
			other = other[1:]
		default:
			return check.Range{Start: max(a.Start, b.Start), End: min(a.End, b.End)}, true
		}
	}
	return check.Range{}, false
}
