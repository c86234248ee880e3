package simt

import "github.com/cuasync/cuasync/internal/kernel/check"

// Footprint is the global memory that a launch touched. Each list is sorted, and
// its ranges neither overlap nor abut. The zero value is ready for use.
type Footprint struct {
	// Reads and Writes are the bytes of the plain accesses, and no others. An
	// instruction that scatters widely is recorded only up to a limit.
	Reads, Writes []check.Range
	// Updates is likewise the bytes of atomic updates, and of volatile and relaxed
	// stores that are too long to be flags. These race only with plain accesses.
	Updates []check.Range
	// Signals covers the reads that may poll, and the stores that may be flags. It may
	// cover other bytes of the same regions too.
	Signals []check.Range
	// Sent is the whole of each region that has had an atomic, volatile or relaxed
	// write, which another kernel or the host may have been polling.
	Sent []check.Range
	// Fenced reports whether the kernel executed a fence.
	Fenced bool

	stores    []check.Range // before they are sorted into flags and updates
	witnesses []witness
}

// witness is the first access that an instruction made to a region.
type witness struct {
	check.Position
	region *check.Region
	use    use
}

// maxWitnesses bounds a worker's list, for kernels that chase pointers.
const maxWitnesses = 256

// Where returns an instruction that read or wrote the region around an address, and
// the first thread to execute it. The result is zero if none is known.
func (f *Footprint) Where(address uint64, write bool) check.Position {
	for _, w := range f.witnesses {
		if address-w.region.Base < w.region.Size+w.region.Padding && w.use != useSignal && (w.use != useRead) == write {
			return w.Position
		}
	}
	return check.Position{}
}

// Reset empties the footprint, and keeps its storage.
func (f *Footprint) Reset() {
	f.Reads, f.Writes, f.Updates, f.Signals, f.Sent = f.Reads[:0], f.Writes[:0], f.Updates[:0], f.Signals[:0], f.Sent[:0]
	f.Fenced, f.stores, f.witnesses = false, f.stores[:0], f.witnesses[:0]
}

// touched is one worker's part of a footprint.
type touched struct {
	sets      [uses]check.RangeSet
	sent      check.RangeSet
	witnesses []witness
	fenced    bool
}

// noteRegion records the first access by an instruction to a region.
func (t *touched) noteRegion(a *access, r *check.Region) {
	if a.use != useUpdate && a.use != useStore {
		return
	}
	whole := check.Range{Start: r.Base, End: r.Base + r.Size}
	if t.sent.Add(whole); a.polls {
		t.sets[useSignal].Add(whole)
	}
}

// backloggedRun is a range that vector code has left for Go to add to a set.
type backloggedRun struct {
	check.Range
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
func (wk *worker) record(s *site, run check.Range) {
	if run.Start == run.End {
		return
	}
	if run.End-run.Start < fragmentBytes && s.use != useSignal {
		if s.fragments == maxFragments {
			return
		}
		s.fragments++
	}
	wk.touched.sets[s.use].Add(run)
}

// collectFootprint empties the workers' records into the launch's footprint.
func (wk *worker) collectFootprint(helpers []*worker) {
	f := wk.launch.Footprint
	if f == nil {
		f = &wk.footprint
	}
	if f.Reset(); len(helpers)+len(wk.touched.witnesses)+len(wk.marks) == 0 && !wk.touched.fenced {
		return
	}
	for _, helper := range helpers {
		wk.takeMarks(helper)
	}
	wk.touched.moveTo(f)
	for _, helper := range helpers {
		helper.touched.moveTo(f)
	}
	for _, r := range check.Coalesce(f.stores) {
		if r.End-r.Start <= maxAccessBytes {
			f.Signals = append(f.Signals, r)
		} else {
			f.Updates = append(f.Updates, r)
		}
	}
	f.Reads, f.Writes, f.Updates = check.Coalesce(f.Reads), check.Coalesce(f.Writes), check.Coalesce(f.Updates)
	wk.drainMarks(func(u use, sorted []check.Range) {
		list := [...]*[]check.Range{useRead: &f.Reads, useWrite: &f.Writes, useUpdate: &f.Updates}[u]
		*list = check.Merge(*list, sorted)
	})
	f.Signals, f.Sent = check.Coalesce(f.Signals), check.Coalesce(f.Sent)
	for _, w := range f.witnesses {
		if w.use != useRead {
			w.region.StopTrackingIfWritten()
		}
	}
}

func (t *touched) moveTo(f *Footprint) {
	f.Reads = t.sets[useRead].Drain(f.Reads)
	f.Writes = t.sets[useWrite].Drain(f.Writes)
	f.Signals = t.sets[useSignal].Drain(f.Signals)
	f.Updates = t.sets[useUpdate].Drain(f.Updates)
	f.stores = t.sets[useStore].Drain(f.stores)
	f.Sent = t.sent.Drain(f.Sent)
	f.witnesses = append(f.witnesses, t.witnesses...)
	f.Fenced = f.Fenced || t.fenced
	clear(t.witnesses)
	t.witnesses, t.fenced = t.witnesses[:0], false
}
