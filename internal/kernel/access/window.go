package access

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
	use               Use // or uses, for marks that mean nothing
}

// Windows is those of one goroutine's context for compiled code.
type Windows struct {
	code    *native.Code
	context *native.Context
	ops     [][]*ir.Op // the accesses that go through each
	open    []openWindow
	shared  []byte // of the running block
}

// NewWindows returns the windows of a context, all closed. opAt gives the operation of a step.
func NewWindows(code *native.Code, context *native.Context, opAt func(step int32) *ir.Op) *Windows {
	e := &Windows{code: code, context: context, ops: make([][]*ir.Op, len(code.Windows)), open: make([]openWindow, len(code.Windows))}
	for i := range code.Windows {
		for _, step := range code.Windows[i].Steps {
			e.ops[i] = append(e.ops[i], opAt(step))
		}
	}
	return e
}

// UseWindows makes the checker look after some windows until the launch ends.
func (c *Checker) UseWindows(e *Windows) { c.windows = e }

// OpenWindow opens a window on what the interpreter has just checked there, if compiled code may touch that.
func (c *Checker) OpenWindow(i int) {
	e := c.windows
	window, need, op := &e.context.Windows[i], &e.code.Windows[i], e.ops[i][0]
	s := &c.sites[op.Access.Site]
	next := openWindow{start: s.start, size: s.room + need.Size - 1, region: s.region, others: len(s.others), counting: s.counts != nil}
	if s.space == space.Shared {
		next.shared, next.origin = true, s.origin
	}
	switch {
	case op.Access.Space == ir.Param:
		next = openWindow{size: uint64(len(c.args))}
	case s.room == 0 || next.shared && s.start-s.origin < space.SharedStart, op.Code == ir.Reduce && !c.mayReduce(op, s):
		return
	}
	for _, later := range e.ops[i][1:] {
		if other := &c.sites[later.Access.Site]; other.region != s.region && other.find(s.start) == nil {
			return
		}
	}
	if e.open[i] == next {
		return
	}
	if e.open[i].region != nil {
		s.fragments = max(s.fragments, maxFragments-window.Fragments())
	}
	if len(c.marks) > maxMarkedRegions {
		c.closeWindows()
		c.drainMarks(func(u Use, sorted []check.Range) {
			for _, r := range sorted {
				c.touched.sets[u].AddToList(r)
			}
		})
	}
	switch e.open[i] = next; {
	case next.shared:
		c.openShared(i)
	case next.region == nil:
		c.openPrivate(i, native.Memory{Size: next.size, Host: uintptr(raw.AddressOf(c.args))})
	case next.counting:
		c.openPrivate(i, native.Memory{Start: s.start, Size: wordBytes * uint64(len(s.counts)), Host: uintptr(unsafe.Pointer(&s.counts[0]))})
	default:
		if m, ok := c.memoryOf(s, need.Size); ok {
			m.Fragments = maxFragments - s.fragments
			window.Open(need, m)
			for j := 0; need.Spreads && j < len(s.others); j++ {
				if m, ok := c.memoryOf(&s.others[j], need.Size); ok {
					window.Add(need, m)
				}
			}
		}
	}
}

// mayReduce reports whether compiled code may take over a site's atomic updates.
func (c *Checker) mayReduce(op *ir.Op, s *site) bool {
	switch {
	case s.space == space.Shared: // Only global memory flushes subnormals.
		return op.Type != ptx.F32 || op.Access.Space == ir.Shared
	case s.written != nil || len(s.others) > 0:
		return false
	case s.adds > 0: // The interpreter decides whether the site counts privately.
		return s.adds >= countAfter
	}
	return len(c.counting) == 0
}

// memoryOf describes the global region that a site is bound to.
func (c *Checker) memoryOf(s *site, unit uint64) (m native.Memory, ok bool) {
	r := s.region
	m.Start, m.Written = space.AlignUp(r.Base, unit), s.written
	if m.Start-r.Base >= r.Size || m.Start != r.Base && s.written != nil {
		return m, false
	}
	m.Size, m.Host = r.Size-(m.Start-r.Base), uintptr(m.Start-s.origin)
	m.Marks = c.marksFor(markedMemory{m.Start, m.Size, unit, s.use})
	return m, m.Marks != nil
}

// marksFor returns nil if the host has no memory for them.
func (c *Checker) marksFor(m markedMemory) *native.Marks {
	if c.marks[m] == nil {
		marks, err := native.NewMarks(m.size / m.unit)
		if err != nil {
			return nil
		}
		if c.marks == nil {
			c.marks = map[markedMemory]*native.Marks{}
		}
		c.marks[m] = marks
	}
	return c.marks[m]
}

// openPrivate opens a window on memory that is no part of the footprint.
func (c *Checker) openPrivate(i int, m native.Memory) {
	need := &c.windows.code.Windows[i]
	if m.Private = true; need.Marks {
		if m.Marks = c.marksFor(markedMemory{size: m.Size, unit: need.Size, use: uses}); m.Marks == nil {
			return
		}
	}
	c.windows.context.Windows[i].Open(need, m)
}

// openShared opens a window on the running block, unless the race detector must see each access.
func (c *Checker) openShared(i int) {
	e := c.windows
	o, window := &e.open[i], &e.context.Windows[i]
	if window.Close(); !e.context.Watched {
		start := space.AlignUp(o.start, e.code.Windows[i].Size)
		c.openPrivate(i, native.Memory{Start: start, Size: o.size - min(start-o.start, o.size), Host: uintptr(raw.AddressOf(e.shared)) + uintptr(start-o.origin)})
	}
}

// MoveSharedWindows follows a change of the running block, or of whether it is watched.
func (c *Checker) MoveSharedWindows(shared []byte) {
	c.windows.shared = shared
	for i := range c.windows.open {
		if c.windows.open[i].shared {
			c.openShared(i)
		}
	}
}

// closeWindows follows whatever makes a bound site untrue.
func (c *Checker) closeWindows() {
	if e := c.windows; e != nil {
		for i := range e.open {
			if e.open[i].size != 0 {
				e.open[i] = openWindow{}
				e.context.Windows[i].Close()
			}
		}
	}
}

// takeMarks moves another checker's marks to this one. Joined, the marks of neighboring
// blocks make far fewer ranges than they do apart.
func (c *Checker) takeMarks(other *Checker) {
	if c.marks == nil {
		c.marks, other.marks = other.marks, nil
	}
	for m, marks := range other.marks {
		if own := c.marks[m]; own != nil {
			marks.MoveTo(own)
		} else {
			c.marks[m] = marks
		}
	}
	clear(other.marks)
}

// drainMarks empties the checker's marks, and calls f with the ranges of each use in order of
// their starts. No window may be open.
func (c *Checker) drainMarks(f func(u Use, sorted []check.Range)) {
	if len(c.marks) == 0 {
		return
	}
	ranges := c.drained[:0]
	memories := c.memories[:0]
	for m := range c.marks {
		memories = append(memories, m)
	}
	slices.SortFunc(memories, func(a, b markedMemory) int { return cmp.Or(cmp.Compare(a.use, b.use), cmp.Compare(a.start, b.start)) })
	for i, m := range memories {
		c.marks[m].Drain(func(first, end uint64) {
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
	clear(c.marks)
	c.drained, c.memories = ranges, memories
}
