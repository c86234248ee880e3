package simt

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// Compiled code touches memory only through windows. The interpreter runs a segment whose
// window is closed or too small, which checks each access and binds its site. The window then
// opens on what the site is bound to.

// openWindow is what a window was last opened on.
type openWindow struct {
	start, size uint64
	region      *check.Region
	others      int
	counting    bool
	shared      bool
	origin      uint64 // of shared memory
}

// markedMemory is the part of a footprint that compiled code has recorded, in units of an access.
type markedMemory struct {
	start, size, unit uint64
	use               use // or uses, for marks that mean nothing
}

func (w *warp) openWindow(e *engine, i int) {
	wk, window, need := w.worker, &e.context.Windows[i], &e.code.Windows[i]
	op := w.fn.code[need.Steps[0]].op
	s := &wk.sites[op.Access.Site]
	next := openWindow{start: s.start, size: s.room + need.Size - 1, region: s.region, others: len(s.others), counting: s.counts != nil}
	if s.space == space.Shared {
		next.shared, next.origin = true, s.origin
	}
	switch {
	case op.Access.Space == ir.Param:
		next = openWindow{size: uint64(len(wk.args))}
	case s.room == 0 || next.shared && s.start-s.origin < space.SharedStart, op.Code == ir.Reduce && !wk.mayReduce(op, s):
		return
	}
	for _, step := range need.Steps[1:] {
		if other := &wk.sites[w.fn.code[step].op.Access.Site]; other.region != s.region && other.find(s.start) == nil {
			return
		}
	}
	if e.windows[i] == next {
		return
	}
	if e.windows[i].region != nil {
		s.fragments = max(s.fragments, maxFragments-window.Fragments())
	}
	if len(wk.marks) > maxMarkedRegions {
		wk.closeWindows()
		wk.drainMarks(func(u use, sorted []check.Range) {
			for _, r := range sorted {
				wk.touched.sets[u].AddToList(r)
			}
		})
	}
	switch e.windows[i] = next; {
	case next.shared:
		wk.openShared(i)
	case next.region == nil:
		wk.openPrivate(i, native.Memory{Size: next.size, Host: uintptr(raw.AddressOf(wk.args))})
	case next.counting:
		wk.openPrivate(i, native.Memory{Start: s.start, Size: wordBytes * uint64(len(s.counts)), Host: uintptr(unsafe.Pointer(&s.counts[0]))})
	default:
		if m, ok := wk.memoryOf(s, need.Size); ok {
			m.Fragments = maxFragments - s.fragments
			window.Open(need, m)
			for j := 0; need.Spreads && j < len(s.others); j++ {
				if m, ok := wk.memoryOf(&s.others[j], need.Size); ok {
					window.Add(need, m)
				}
			}
		}
	}
}

// mayReduce reports whether compiled code may take over a site's atomic updates.
func (wk *worker) mayReduce(op *ir.Op, s *site) bool {
	switch {
	case s.space == space.Shared: // Only global memory flushes subnormals.
		return op.Type != ptx.F32 || op.Access.Space == ir.Shared
	case s.written != nil || len(s.others) > 0:
		return false
	case s.adds > 0: // The interpreter decides whether the site counts privately.
		return s.adds >= countAfter
	}
	return len(wk.counting) == 0
}

// memoryOf describes the global region that a site is bound to.
func (wk *worker) memoryOf(s *site, unit uint64) (m native.Memory, ok bool) {
	r := s.region
	m.Start, m.Written = space.AlignUp(r.Base, unit), s.written
	if m.Start-r.Base >= r.Size || m.Start != r.Base && s.written != nil {
		return m, false
	}
	m.Size, m.Host = r.Size-(m.Start-r.Base), uintptr(m.Start-s.origin)
	m.Marks = wk.marksFor(markedMemory{m.Start, m.Size, unit, s.use})
	return m, m.Marks != nil
}

// marksFor returns nil if the host has no memory for them.
func (wk *worker) marksFor(m markedMemory) *native.Marks {
	if wk.marks[m] == nil {
		marks, err := native.NewMarks(m.size / m.unit)
		if err != nil {
			return nil
		}
		if wk.marks == nil {
			wk.marks = map[markedMemory]*native.Marks{}
		}
		wk.marks[m] = marks
	}
	return wk.marks[m]
}

// openPrivate opens a window on memory that is no part of the footprint.
func (wk *worker) openPrivate(i int, m native.Memory) {
	need := &wk.engine.code.Windows[i]
	if m.Private = true; need.Marks {
		if m.Marks = wk.marksFor(markedMemory{size: m.Size, unit: need.Size, use: uses}); m.Marks == nil {
			return
		}
	}
	wk.engine.context.Windows[i].Open(need, m)
}

// openShared opens a window on the running block, unless the race detector must see each access.
func (wk *worker) openShared(i int) {
	e := wk.engine
	o, window := &e.windows[i], &e.context.Windows[i]
	if window.Close(); !e.context.Watched {
		start := space.AlignUp(o.start, e.code.Windows[i].Size)
		wk.openPrivate(i, native.Memory{Start: start, Size: o.size - min(start-o.start, o.size), Host: uintptr(raw.AddressOf(e.block.shared)) + uintptr(start-o.origin)})
	}
}

// moveSharedWindows follows a change of the running block.
func (wk *worker) moveSharedWindows() {
	for i := range wk.engine.windows {
		if wk.engine.windows[i].shared {
			wk.openShared(i)
		}
	}
}

// closeWindows follows whatever makes a bound site untrue.
func (wk *worker) closeWindows() {
	if e := wk.engine; e != nil {
		for i := range e.windows {
			if e.windows[i].size != 0 {
				e.windows[i] = openWindow{}
				e.context.Windows[i].Close()
			}
		}
	}
}

// takeMarks moves another worker's marks to this one. Joined, the marks of neighboring
// blocks make far fewer ranges than they do apart.
func (wk *worker) takeMarks(other *worker) {
	if wk.marks == nil {
		wk.marks, other.marks = other.marks, nil
	}
	for m, marks := range other.marks {
		if own := wk.marks[m]; own != nil {
			marks.MoveTo(own)
		} else {
			wk.marks[m] = marks
		}
	}
	clear(other.marks)
}

// drainMarks empties the worker's marks, and calls f with the ranges of each use in order of
// their starts. No window may be open.
func (wk *worker) drainMarks(f func(u use, sorted []check.Range)) {
	if len(wk.marks) == 0 {
		return
	}
	ranges := wk.drained[:0]
	memories := wk.memories[:0]
	for m := range wk.marks {
		memories = append(memories, m)
	}
	slices.SortFunc(memories, func(a, b markedMemory) int { return cmp.Or(cmp.Compare(a.use, b.use), cmp.Compare(a.start, b.start)) })
	for i, m := range memories {
		wk.marks[m].Drain(func(first, end uint64) {
			ranges = append(ranges, check.Range{Start: m.start + first*m.unit, End: m.start + end*m.unit})
		})
		if i+1 < len(memories) && memories[i+1].use == m.use && memories[i+1].start >= m.start+m.size {
			continue // The next one's ranges all come later.
		}
		if m.use != uses && len(ranges) > 0 {
			f(m.use, ranges)
		}
		ranges = ranges[:0]
	}
	clear(wk.marks)
	wk.drained, wk.memories = ranges, memories
}
