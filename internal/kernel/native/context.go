package native

import "unsafe"

// Context is what compiled code knows of the worker that runs it. One goroutine owns it.
// Compiled code reads its fields by their offsets, and sees pointers as plain numbers, so
// the caller must keep alive whatever it gives the address of.
type Context struct {
	Block, Grid [3]uint32
	Args        uintptr
	// Fuel is how many more backward branches the running warp may take.
	Fuel int32
	// Watched means that the race detector must see the block's collectives and atomics.
	Watched bool

	// If Together is set, a warp that reaches a barrier or its end hands over to the next
	// of its block, which goes on from the segment Resume with TurnFuel. That goes on for
	// Passes barriers, or until a warp stops elsewhere than at the segment Meeting, where
	// those before it are.
	Together        bool
	First           *Warp
	Resume, Meeting int32
	TurnFuel        int32
	Passes          int32

	warp     uintptr
	segment  int32
	reason   Reason
	touching int32   // the last segment to have touched global memory
	park     uintptr //nolint:unused // See enter.
	spare    uintptr // memory for the accesses of lanes that take no part
	scratch  uintptr // memory that each segment uses as it likes
	windows  uintptr
	one      uint64

	code    *Code
	stack   []byte
	Windows []Window // as Code.Windows lists them
}

// Reason is why compiled code has stopped.
type Reason int32

// The reasons.
const (
	Declined  Reason = iota // the interpreter must run the segment
	OutOfFuel               // the warp has just branched back to the segment
	Paused                  // all warps are at the segment, and Passes is zero
	Finished                // all warps are at the segment, which is an exit
)

// SharedReach is how far from a variable in shared memory the lanes that take no part in
// an access may read, and write back what they have read.
const SharedReach = 1024

// SharedSlack is the number of bytes that must follow a block's shared memory. As many
// must come before the first variable.
const SharedSlack = SharedReach + 256

// FrameBytes bounds the frame of compiled code, apart from its alignment. LLVM warns of a larger one.
const FrameBytes = 64 << 10

// SpanBytes bounds the distance between the accesses that share one check.
const SpanBytes = 8 << 10

const spareBytes = SpanBytes + 2*SharedSlack

// NewContext returns a context with all its windows closed.
func (c *Code) NewContext() *Context {
	x := &Context{code: c, one: 1, stack: make([]byte, spareBytes+c.ScratchBytes+FrameBytes+2048), Windows: make([]Window, len(c.Windows))}
	x.spare, x.windows = addressOf(x.stack), addressOf(x.Windows)
	x.scratch = (x.spare + spareBytes + 63) &^ 63
	for i := range x.Windows {
		x.Windows[i].Close()
	}
	return x
}

func addressOf[T any](s []T) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(s))) }

// Run runs a warp from the start of a segment, and says where it has stopped. With Together,
// that may be another warp, whose index is returned.
func (x *Context) Run(w *Warp, segment int32) (index int, at int32, why Reason) {
	x.warp, x.segment = uintptr(unsafe.Pointer(w)), segment
	enter(x.code.entry, x, (addressOf(x.stack)+uintptr(len(x.stack)))&^63)
	return x.Running(), x.segment, x.reason
}

// Running returns the index of the warp that ran last.
func (x *Context) Running() int { return int((*(**Warp)(unsafe.Pointer(&x.warp))).Index) }

// Blame returns the segment and the step that have touched some of the host's memory, after
// that has made Run panic.
func (x *Context) Blame(host uintptr) (segment, step int32) {
	s := x.code.Segments[x.touching]
	for _, i := range s.Windows {
		if w := &x.Windows[i]; uint64(host)-w.delta-w.start < w.size {
			return x.touching, x.code.Windows[i].Steps[0]
		}
	}
	return x.touching, s.Start
}
