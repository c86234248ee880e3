package access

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
	use    Use
}

// maxWitnesses bounds a checker's list, for kernels that chase pointers.
const maxWitnesses = 256

// Where returns an instruction that read or wrote the region around an address, and
// the first thread to execute it. The result is zero if none is known.
func (f *Footprint) Where(address uint64, write bool) check.Position {
	for _, w := range f.witnesses {
		if address-w.region.Base < w.region.Size+w.region.Padding && w.use != Signal && (w.use != Read) == write {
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

// touched is one checker's part of a footprint.
type touched struct {
	sets      [uses]check.RangeSet
	sent      check.RangeSet
	witnesses []witness
	fenced    bool
}

// noteRegion records the first access by an instruction to a region.
func (t *touched) noteRegion(a *Spec, r *check.Region) {
	if a.Use != Update && a.Use != Store {
		return
	}
	whole := check.Range{Start: r.Base, End: r.Base + r.Size}
	if t.sent.Add(whole); a.Polls {
		t.sets[Signal].Add(whole)
	}
}

// backloggedRun is a range that vector code has left for Go to add to a set.
type backloggedRun struct {
	check.Range
	site *site // stored without a write barrier, as the checker keeps it alive
}

const backlogRuns = 256

func (c *Checker) clearBacklog() {
	for i := range c.backlog[:c.backlogged] {
		run := &c.backlog[i]
		c.record(run.site, run.Range)
	}
	c.backlogged = 0
}

// record adds one of a site's runs to the footprint.
func (c *Checker) record(s *site, run check.Range) {
	if run.Start == run.End {
		return
	}
	if run.End-run.Start < fragmentBytes && s.use != Signal {
		if s.fragments == maxFragments {
			return
		}
		s.fragments++
	}
	c.touched.sets[s.use].Add(run)
}

// Collect empties the records of all a launch's checkers, this one and its helpers, into a
// footprint. That may be nil. All must have ended the launch.
func (c *Checker) Collect(f *Footprint, helpers []*Checker) {
	if f == nil {
		f = &c.footprint
	}
	if f.Reset(); len(helpers)+len(c.touched.witnesses)+len(c.marks) == 0 && !c.touched.fenced {
		return
	}
	for _, helper := range helpers {
		c.takeMarks(helper)
	}
	c.touched.moveTo(f)
	for _, helper := range helpers {
		helper.touched.moveTo(f)
	}
	for _, r := range check.Coalesce(f.stores) {
		if r.End-r.Start <= MaxBytes {
			f.Signals = append(f.Signals, r)
		} else {
			f.Updates = append(f.Updates, r)
		}
	}
	f.Reads, f.Writes, f.Updates = check.Coalesce(f.Reads), check.Coalesce(f.Writes), check.Coalesce(f.Updates)
	c.drainMarks(func(u Use, sorted []check.Range) {
		list := [...]*[]check.Range{Read: &f.Reads, Write: &f.Writes, Update: &f.Updates}[u]
		*list = check.Merge(*list, sorted)
	})
	f.Signals, f.Sent = check.Coalesce(f.Signals), check.Coalesce(f.Sent)
	for _, w := range f.witnesses {
		if w.use != Read {
			w.region.StopTrackingIfWritten()
		}
	}
}

func (t *touched) moveTo(f *Footprint) {
	f.Reads = t.sets[Read].Drain(f.Reads)
	f.Writes = t.sets[Write].Drain(f.Writes)
	f.Signals = t.sets[Signal].Drain(f.Signals)
	f.Updates = t.sets[Update].Drain(f.Updates)
	f.stores = t.sets[Store].Drain(f.stores)
	f.Sent = t.sent.Drain(f.Sent)
	f.witnesses = append(f.witnesses, t.witnesses...)
	f.Fenced = f.Fenced || t.fenced
	clear(t.witnesses)
	t.witnesses, t.fenced = t.witnesses[:0], false
}
