package native

import (
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// Warp is what compiled code keeps of a warp, apart from its register file. The scalars of
// its registers, and the lanes that wait at each segment, follow it in the same allocation.
type Warp struct {
	Active, Live ir.Mask
	Index        uint32
	// The local memory of lane i starts at Stack + i*StackStride.
	StackStride uint32
	Stack       uintptr

	registers, threadIDs, next uintptr
	threads                    [3][ir.WarpSize / chunkLanes]uint64 // along each axis, of each group's first lane
}

// NewWarp returns the state for a warp with a register file and thread indices, which the
// caller must keep alive. The next warp of the block is nil for the last.
func (c *Code) NewWarp(index int, registers unsafe.Pointer, threadIDs *[3][ir.WarpSize]uint32, next *Warp) *Warp {
	w := (*Warp)(unsafe.Pointer(&make([]uint64, c.warpBytes/8)[0]))
	w.Index, w.registers, w.threadIDs, w.next = uint32(index), uintptr(registers), uintptr(unsafe.Pointer(threadIDs)), uintptr(unsafe.Pointer(next))
	for axis := range w.threads {
		for group := range ir.WarpSize / c.groupLanes {
			// A group past the block's last thread has no lanes, and gets the indices of the first.
			if first := group * c.groupLanes; uint32(index*ir.WarpSize+first) < c.threads {
				w.threads[axis][group] = uint64(threadIDs[axis][first])
			}
		}
	}
	return w
}

func (w *Warp) word(offset int) *uint64 { return (*uint64)(unsafe.Add(unsafe.Pointer(w), offset)) }

func (w *Warp) register(r ir.Reg) unsafe.Pointer {
	return unsafe.Add(*(*unsafe.Pointer)(unsafe.Pointer(&w.registers)), r)
}

func laneOf(row unsafe.Pointer, t typ, lane int) uint64 {
	if t == i32 {
		return uint64((*[ir.WarpSize]uint32)(row)[lane])
	}
	return (*[ir.WarpSize]uint64)(row)[lane]
}

func setLane(row unsafe.Pointer, t typ, lane int, x uint64) {
	if t == i32 {
		(*[ir.WarpSize]uint32)(row)[lane] = uint32(x)
	} else {
		(*[ir.WarpSize]uint64)(row)[lane] = x
	}
}

// eachGroup calls f with each set of lanes that has a scalar of its own in a register.
func (c *Code) eachGroup(w *Warp, h *held, lanes ir.Mask, f func(lanes ir.Mask, scalar *uint64)) {
	switch h.level {
	case constant:
		f(lanes, &h.bits)
	case uniform:
		f(lanes, w.word(h.offset))
	default:
		for first := 0; first < ir.WarpSize; first += c.groupLanes {
			if in := lanes & ((1<<c.groupLanes - 1) << first); in != 0 {
				f(in, w.word(h.offset+8*first/c.groupLanes))
			}
		}
	}
}

// spill writes registers that have a shape to their rows, in some lanes.
func (c *Code) spill(w *Warp, h *held, lanes ir.Mask) {
	if h.Bytes == ir.PredicateBytes {
		return
	}
	c.eachGroup(w, h, lanes, func(lanes ir.Mask, scalar *uint64) {
		if h.Bytes == ir.NarrowRowBytes {
			fillRow((*[ir.WarpSize]uint32)(w.register(h.Reg)), lanes, *scalar, h.pattern)
		} else {
			fillRow((*[ir.WarpSize]uint64)(w.register(h.Reg)), lanes, *scalar, h.pattern)
		}
	})
}

func fillRow[T uint32 | uint64](row *[ir.WarpSize]T, lanes ir.Mask, base uint64, p *pattern) {
	if lanes != ir.AllLanes {
		for lane := range lanes.Lanes() {
			row[lane] = T(base + p[lane])
		}
		return
	}
	for i := 0; i < ir.WarpSize; i += 4 {
		row[i], row[i+1], row[i+2], row[i+3] = T(base+p[i]), T(base+p[i+1]), T(base+p[i+2]), T(base+p[i+3])
	}
}

// extract takes the scalars of some registers from their rows.
func (c *Code) extract(w *Warp, registers []held, lanes ir.Mask) {
	for i := range registers {
		if h := &registers[i]; h.Bytes != ir.PredicateBytes && h.level != constant {
			c.eachGroup(w, h, lanes, func(lanes ir.Mask, scalar *uint64) {
				*scalar = laneOf(w.register(h.Reg), typOf(h.Slot), lanes.First()) - h.pattern[lanes.First()]
			})
		}
	}
}

// conforms reports whether the rows of some registers agree with their shapes and scalars.
func (c *Code) conforms(w *Warp, registers []held, lanes ir.Mask) bool {
	var wrong uint64
	for i := range registers {
		h := &registers[i]
		row, t := w.register(h.Reg), typOf(h.Slot)
		if t == i1 {
			holds := *(*ir.Mask)(row) & lanes
			wrong |= oneIf(holds != 0 && holds != lanes)
			continue
		}
		c.eachGroup(w, h, lanes, func(lanes ir.Mask, scalar *uint64) {
			differs := *scalar &^ h.bits
			for lane := range lanes.Lanes() {
				differs |= laneOf(row, t, lane) ^ (*scalar + h.pattern[lane])
			}
			wrong |= differs & t.ones()
		})
	}
	return wrong == 0
}

// ActiveAt returns the lanes that run a segment at which the warp has stopped.
func (w *Warp) ActiveAt(s *Segment) ir.Mask {
	if len(s.Waiting) == 0 {
		return w.Live
	}
	return w.Active
}

// Lend lets the interpreter run one segment: it fills the rows that the segment touches.
func (c *Code) Lend(w *Warp, s *Segment) {
	for i := range s.touched {
		c.spill(w, &s.touched[i], w.ActiveAt(s))
	}
}

// TakeBack follows that, and reports whether compiled code can go on with the next segment.
func (c *Code) TakeBack(w *Warp, s *Segment) bool {
	c.extract(w, s.results, w.ActiveAt(s))
	return c.conforms(w, s.results, w.ActiveAt(s))
}

// Release hands a warp over to the interpreter for good, by filling all its rows. If the
// segment has been lent, what it touches is left alone. Release calls waiting with each set of
// lanes that waits at another step.
func (c *Code) Release(w *Warp, s *Segment, lent bool, waiting func(Path)) {
	for i := range s.all {
		if h := &s.all[i]; !lent || !s.touches.has(c.numbers[h.Reg]) {
			c.spill(w, h, w.ActiveAt(s))
		}
	}
	for _, id := range s.Waiting {
		there := c.Segments[id]
		if lanes := ir.Mask(*w.word(there.pending)); lanes != 0 {
			*w.word(there.pending) = 0
			for i := range there.all {
				c.spill(w, &there.all[i], lanes)
			}
			waiting(Path{there.Start, lanes})
		}
	}
}

// Path is some lanes of a warp at a step.
type Path struct {
	Step  int32
	Lanes ir.Mask
}

// Adopt takes a warp over from the interpreter, if it is as the compiler has assumed. The
// paths hold all its live lanes, the running one first. It returns the segment to run.
func (c *Code) Adopt(w *Warp, paths []Path) (segment int32, ok bool) {
	segment, ok = c.SegmentAt(paths[0].Step)
	if !ok {
		return 0, false
	}
	running := c.Segments[segment]
	w.Active, w.Live = paths[0].Lanes, 0
	for i, p := range paths {
		id, ok := c.SegmentAt(p.Step)
		if !ok || i > 0 && !slices.Contains(running.Waiting, id) {
			return 0, false
		}
		c.extract(w, c.Segments[id].all, p.Lanes)
		w.Live |= p.Lanes
	}
	if !running.partial && w.Live != ir.AllLanes {
		return 0, false
	}
	for _, p := range paths {
		if !c.conforms(w, c.Segments[c.segmentAt[p.Step]].all, p.Lanes) {
			return 0, false
		}
	}
	for _, p := range paths[1:] {
		*w.word(c.Segments[c.segmentAt[p.Step]].pending) |= uint64(p.Lanes)
	}
	return segment, true
}

// SegmentAt returns the segment that starts with a step.
func (c *Code) SegmentAt(step int32) (int32, bool) {
	id, ok := c.segmentAt[step]
	return id, ok && c.Segments[id].reached
}
