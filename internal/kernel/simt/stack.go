package simt

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// stack is the local memory and the calls in progress of a warp's threads.
type stack struct {
	access.Local
	calls [ir.WarpSize][]activation
	saved [ir.WarpSize][]uint64 // the registers of functions that were entered again
}

func (w *Warp) resetStack() {
	if w.stack == nil {
		w.stack = new(stack)
		w.Local = &w.stack.Local
	}
	s, size := w.stack, w.worker.kernel.Entry.StackBytes
	s.Reserve(max(size, 1))
	for lane := range ir.WarpSize {
		s.Top[lane], s.calls[lane], s.saved[lane] = size, s.calls[lane][:0], s.saved[lane][:0]
	}
	for _, f := range w.frames {
		f.inside = 0
	}
}

// Push allocates on a lane's stack, and returns the local address.
func (w *Warp) Push(lane int, bytes, align uint64) uint32 {
	const activationBytes, registerBytes = 16, 4 // roughly what hardware would use
	s := w.stack
	start := space.AlignUp(uint64(s.Top[lane]), align)
	hidden := uint64(activationBytes*len(s.calls[lane]) + registerBytes*len(s.saved[lane]))
	if bytes > space.MaxStackBytes || start+bytes+hidden > space.MaxStackBytes {
		w.Fail(lane, driver.ErrHardwareStackError, "stack overflow: %d more bytes at call depth %d exceed the %d of a thread", bytes, len(s.calls[lane]), space.MaxStackBytes)
	}
	s.Reserve(uint32(start + bytes))
	s.Top[lane] = uint32(start + bytes)
	return uint32(start)
}
