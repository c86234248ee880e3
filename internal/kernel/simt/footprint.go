package simt

import (
	"cmp"
	"slices"
)

// Range is the addresses from Start up to but not including End.
type Range struct{ Start, End uint64 }

// Footprint is the global memory that a launch touched. Each list is sorted, and
// its ranges neither overlap nor abut. The zero value is ready for use.
type Footprint struct {
	// Reads and Writes are the bytes of the plain accesses, and no others. An
	// instruction that scatters widely is recorded only up to a limit.
	Reads, Writes []Range
	// Updates is likewise the bytes of atomic updates, and of volatile and relaxed
	// stores that are too long to be flags. These race only with plain accesses.
	Updates []Range
	// Signals covers the reads that may poll, and the stores that may be flags. It may
	// cover other bytes of the same regions too.
	Signals []Range
	// Sent is the whole of each region that has had an atomic, volatile or relaxed
	// write, which another kernel or the host may have been polling.
	Sent []Range
	// Fenced reports whether the kernel executed a fence.
	Fenced bool

	stores    []Range // before they are sorted into flags and updates
	witnesses []witness
}

// witness is the first access that an instruction made to a region.
type witness struct {
	Position
	region *Region
	use    use
}

// maxWitnesses bounds a worker's list, for kernels that chase pointers.
const maxWitnesses = 256

// Where returns an instruction that read or wrote the region around an address, and
// the first thread to execute it. The result is zero if none is known.
func (f *Footprint) Where(address uint64, write bool) Position {
	for _, w := range f.witnesses {
		if address-w.region.Base < w.region.Size+w.region.Padding && w.use != useSignal && (w.use != useRead) == write {
			return w.Position
		}
	}
	return Position{}
}

// Reset empties the footprint, and keeps its storage.
func (f *Footprint) Reset() {
	*f = Footprint{Reads: f.Reads[:0], Writes: f.Writes[:0], Updates: f.Updates[:0], Signals: f.Signals[:0], Sent: f.Sent[:0], stores: f.stores[:0], witnesses: f.witnesses[:0]}
}

// touched is one worker's part of a footprint.
type touched struct {
	sets      [uses]rangeSet
	sent      rangeSet
	witnesses []witness
	fenced    bool
}

// noteRegion records the first access by an instruction to a region.
func (t *touched) noteRegion(a *access, r *Region) {
	if a.use != useUpdate && a.use != useStore {
		return
	}
	whole := Range{r.Base, r.Base + r.Size}
	if t.sent.add(whole); a.polls {
		t.sets[useSignal].add(whole)
	}
}

// backloggedRun is a range that vector code has left for Go to add to a set.
type backloggedRun struct {
	Range
	site *site // stored without a write barrier, as the worker keeps it alive
}

const backlogRuns = 256

func (wk *worker) clearBacklog() {
	for i := range wk.backlog[:wk.backlogged] {
		run := &wk.backlog[i]
		wk.record(run.site, run.Range)
	}
	wk.backlogged = 0
}

// record adds one of a site's runs to the footprint.
func (wk *worker) record(s *site, run Range) {
	if run.Start == run.End {
		return
	}
	if run.End-run.Start < fragmentBytes && s.use != useSignal {
		if s.fragments == maxFragments {
			return
		}
		s.fragments++
	}
	wk.touched.sets[s.use].add(run)
}

// collectFootprint empties the workers' records into the launch's footprint.
func (wk *worker) collectFootprint(helpers []*worker) {
	f := wk.launch.Footprint
	if f == nil {
		f = &wk.footprint
	}
	f.Reset()
	for _, helper := range helpers {
		wk.takeMarks(helper)
	}
	wk.touched.moveTo(f)
	for _, helper := range helpers {
		helper.touched.moveTo(f)
	}
	for _, r := range coalesce(f.stores) {
		if r.End-r.Start <= maxAccessBytes {
			f.Signals = append(f.Signals, r)
		} else {
			f.Updates = append(f.Updates, r)
		}
	}
	f.Reads, f.Writes, f.Updates = coalesce(f.Reads), coalesce(f.Writes), coalesce(f.Updates)
	wk.drainMarks(func(u use, sorted []Range) {
		list := [...]*[]Range{useRead: &f.Reads, useWrite: &f.Writes, useUpdate: &f.Updates}[u]
		*list = merge(*list, sorted)
	})
	f.Signals, f.Sent = coalesce(f.Signals), coalesce(f.Sent)
	for _, w := range f.witnesses {
		if w.use != useRead {
			w.region.stopTrackingIfWritten()
		}
	}
}

func (t *touched) moveTo(f *Footprint) {
	f.Reads = t.sets[useRead].drain(f.Reads)
	f.Writes = t.sets[useWrite].drain(f.Writes)
	f.Signals = t.sets[useSignal].drain(f.Signals)
	f.Updates = t.sets[useUpdate].drain(f.Updates)
	f.stores = t.sets[useStore].drain(f.stores)
	f.Sent = t.sent.drain(f.Sent)
	f.witnesses = append(f.witnesses, t.witnesses...)
	f.Fenced = f.Fenced || t.fenced
	clear(t.witnesses)
	t.witnesses, t.fenced = t.witnesses[:0], false
}

// coalesce sorts ranges and joins those that overlap or abut, in place.
func coalesce(ranges []Range) []Range {
	if len(ranges) < 2 {
		return ranges
	}
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	return join(ranges)
}

// merge coalesces two sorted lists that are not both empty. It may overwrite the first.
func merge(first, second []Range) []Range {
	i, j := len(first), len(second)
	all := append(first, second...)
	for j > 0 {
		if i > 0 && all[i-1].Start > second[j-1].Start {
			all[i+j-1], i = all[i-1], i-1
		} else {
			all[i+j-1], j = second[j-1], j-1
		}
	}
	return join(all)
}

// join is coalesce for ranges that are sorted.
func join(ranges []Range) []Range {
	joined := ranges[:1]
	for _, r := range ranges[1:] {
		if last := &joined[len(joined)-1]; r.Start <= last.End {
			last.End = max(last.End, r.End)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}
