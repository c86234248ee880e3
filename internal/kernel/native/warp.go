package native

import (
	"math"
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// MaxGroups is the most groups that a warp's lanes fall into.
const MaxGroups = 4

// Warp is what compiled code keeps of a warp, apart from its register file. The scalars of
// its registers, and the lanes that wait at each segment, follow it in the same allocation.
type Warp struct {
	Active, Live ir.Mask
	Index        uint32
	// The local memory of lane i starts at Stack + i*StackStride.
	StackStride uint32
	Stack       uintptr

	registers, threadIDs, next uintptr
	threads                    [3][MaxGroups]uint64 // along each axis, of each group's first lane
}

// NewWarp returns the state for a warp with a register file and thread indices, which the
// caller must keep alive. The next warp of the block is nil for the last.
func (c *Code) NewWarp(index int, registers unsafe.Pointer, threadIDs *[3][ir.WarpSize]uint32, next *Warp) *Warp {
	w := (*Warp)(unsafe.Pointer(&make([]uint64, c.WarpBytes/8)[0]))
	w.Index, w.registers, w.threadIDs, w.next = uint32(index), uintptr(registers), uintptr(unsafe.Pointer(threadIDs)), uintptr(unsafe.Pointer(next))
	for axis := range w.threads {
		for group := range ir.WarpSize / c.GroupLanes {
			// A group past the block's last thread has no lanes, and gets the indices of the first.
			if first := group * c.GroupLanes; uint32(index*ir.WarpSize+first) < c.Threads {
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

// lane returns what one lane has in the row of a register.
func (w *Warp) lane(h *Held, lane int) uint64 {
	if h.Bytes == ir.NarrowRowBytes {
		return uint64((*[ir.WarpSize]uint32)(w.register(h.Reg))[lane])
	}
	return (*[ir.WarpSize]uint64)(w.register(h.Reg))[lane]
}

// eachGroup calls f with each set of lanes that has a scalar of its own in a register.
func (c *Code) eachGroup(w *Warp, h *Held, lanes ir.Mask, f func(lanes ir.Mask, scalar *uint64)) {
	switch h.Scalars {
	case 0:
		f(lanes, &h.Bits)
	case 1:
		f(lanes, w.word(h.Offset))
	default:
		for group := range h.Scalars {
			if in := lanes & ((1<<c.GroupLanes - 1) << (group * c.GroupLanes)); in != 0 {
				f(in, w.word(h.Offset+8*group))
			}
		}
	}
}

// spill writes a held register to its row, in some lanes.
func (c *Code) spill(w *Warp, h *Held, lanes ir.Mask) {
	if h.Bytes == ir.PredicateBytes {
		return
	}
	c.eachGroup(w, h, lanes, func(lanes ir.Mask, scalar *uint64) {
		if h.Bytes == ir.NarrowRowBytes {
			fillRow((*[ir.WarpSize]uint32)(w.register(h.Reg)), lanes, *scalar, h.Pattern)
		} else {
			fillRow((*[ir.WarpSize]uint64)(w.register(h.Reg)), lanes, *scalar, h.Pattern)
		}
	})
}

func fillRow[T uint32 | uint64](row *[ir.WarpSize]T, lanes ir.Mask, base uint64, p *[ir.WarpSize]uint64) {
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
func (c *Code) extract(w *Warp, registers []Held, lanes ir.Mask) {
	for i := range registers {
		if h := &registers[i]; h.Bytes != ir.PredicateBytes && h.Scalars > 0 {
			c.eachGroup(w, h, lanes, func(lanes ir.Mask, scalar *uint64) {
				*scalar = w.lane(h, lanes.First()) - h.Pattern[lanes.First()]
			})
		}
	}
}

// conforms reports whether the rows of some registers agree with their patterns and scalars.
func (c *Code) conforms(w *Warp, registers []Held, lanes ir.Mask) bool {
	var wrong uint64
	for i := range registers {
		h := &registers[i]
		if h.Bytes == ir.PredicateBytes {
			holds := *(*ir.Mask)(w.register(h.Reg)) & lanes
			wrong |= oneIf(holds != 0 && holds != lanes)
			continue
		}
		c.eachGroup(w, h, lanes, func(lanes ir.Mask, scalar *uint64) {
			differs := *scalar &^ h.Bits
			for lane := range lanes.Lanes() {
				differs |= w.lane(h, lane) ^ (*scalar + h.Pattern[lane])
			}
			if h.Bytes == ir.NarrowRowBytes {
				differs &= math.MaxUint32
			}
			wrong |= differs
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

// Spill lets the interpreter run one segment: it fills the rows that the segment touches.
func (c *Code) Spill(w *Warp, s *Segment) {
	for i := range s.Touched {
		c.spill(w, &s.Held[i], w.ActiveAt(s))
	}
}

// Reload follows that: it takes the results from their rows, and reports
// whether compiled code can go on with the next segment.
func (c *Code) Reload(w *Warp, s *Segment) bool {
	c.extract(w, s.Results, w.ActiveAt(s))
	return c.conforms(w, s.Results, w.ActiveAt(s))
}

// Release hands a warp over to the interpreter for good, by filling all its rows. If the
// segment has been spilled, what it touches is left alone. Release calls waiting with each set of
// lanes that waits at another step.
func (c *Code) Release(w *Warp, s *Segment, spilled bool, waiting func(Path)) {
	for i := range s.Held {
		if !spilled || i >= s.Touched {
			c.spill(w, &s.Held[i], w.ActiveAt(s))
		}
	}
	for _, id := range s.Waiting {
		there := c.Segments[id]
		if lanes := ir.Mask(*w.word(there.Pending)); lanes != 0 {
			*w.word(there.Pending) = 0
			for i := range there.Held {
				c.spill(w, &there.Held[i], lanes)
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
		c.extract(w, c.Segments[id].Held, p.Lanes)
		w.Live |= p.Lanes
	}
	if !running.Partial && w.Live != ir.AllLanes {
		return 0, false
	}
	for _, p := range paths {
		if !c.conforms(w, c.Segments[c.segmentAt[p.Step]].Held, p.Lanes) {
			return 0, false
		}
	}
	for _, p := range paths[1:] {
		*w.word(c.Segments[c.segmentAt[p.Step]].Pending) |= uint64(p.Lanes)
	}
	return segment, true
}

// SegmentAt returns the segment that starts with a step.
func (c *Code) SegmentAt(step int32) (int32, bool) {
	id, ok := c.segmentAt[step]
	return id, ok
}
