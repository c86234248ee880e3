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
	// Signals covers the atomic, volatile and ordered accesses, and may cover
	// bytes of the same regions between them.
	Signals []Range
	// Fenced reports whether the kernel executed a fence.
	Fenced bool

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
		if address-w.region.Base < w.region.Size+w.region.Padding && w.use != useAtomic && (w.use == useWrite) == write {
			return w.Position
		}
	}
	return Position{}
}

func (f *Footprint) reset() {
	*f = Footprint{Reads: f.Reads[:0], Writes: f.Writes[:0], Signals: f.Signals[:0], witnesses: f.witnesses[:0]}
}

// touched is one worker's part of a footprint.
type touched struct {
	sets      [uses]rangeSet
	witnesses []witness
	fenced    bool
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
	if run.End-run.Start < fragmentBytes && s.use != useAtomic {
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
	f.reset()
	wk.touched.moveTo(f)
	for _, helper := range helpers {
		helper.touched.moveTo(f)
	}
	f.Reads, f.Writes, f.Signals = coalesce(f.Reads), coalesce(f.Writes), coalesce(f.Signals)
	for _, w := range f.witnesses {
		if w.use != useRead {
			w.region.settle()
		}
	}
}

func (t *touched) moveTo(f *Footprint) {
	f.Reads = t.sets[useRead].drain(f.Reads)
	f.Writes = t.sets[useWrite].drain(f.Writes)
	f.Signals = t.sets[useAtomic].drain(f.Signals)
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
