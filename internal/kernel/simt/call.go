package simt

import (
	"encoding/binary"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// Place is where a function keeps one argument or result: in a register, or else
// at an offset in its stack frame.
type Place struct {
	register     ir.Slot
	Offset, Size uint32
}

// Places lists the arguments or the results. They pass between caller and callee
// as a string of bytes.
type Places []Place

// Size is the bytes of them all.
func (ps Places) Size() (bytes int) {
	for _, p := range ps {
		bytes += int(p.Size)
	}
	return bytes
}

// Read returns a lane's values in the running function. They are valid until the
// worker's next read.
func (ps Places) Read(w *Warp, lane int) []byte {
	b := w.worker.buffer[:0]
	for _, p := range ps {
		if p.register.Bytes != 0 {
			b = binary.LittleEndian.AppendUint64(b, w.Get(p.register, lane))[:len(b)+int(p.Size)]
		} else {
			b = append(b, p.memory(w, lane)...)
		}
	}
	w.worker.buffer = b
	return b
}

// Write gives a lane's values, and returns the bytes that are left over.
func (ps Places) Write(w *Warp, lane int, b []byte) []byte {
	for _, p := range ps {
		if p.register.Bytes != 0 {
			var value [8]byte
			copy(value[:], b[:p.Size])
			w.Set(p.register, lane, binary.LittleEndian.Uint64(value[:]))
		} else {
			copy(p.memory(w, lane), b)
		}
		b = b[p.Size:]
	}
	return b
}

func (p Place) memory(w *Warp, lane int) []byte {
	return w.stack.At(lane, w.U32(w.fn.FramePointer)[lane]+p.Offset).Bytes(uint64(p.Size))
}

// WithRegister appends a register that holds a type.
func (ps Places) WithRegister(r ir.Reg, t ptx.Type) Places {
	for _, s := range ir.AppendSlots(nil, r, ir.RowBytes(t)) {
		ps = append(ps, Place{register: s, Size: uint32(min(t.Size(), 8))})
	}
	return ps
}

// CallSite is a decoded call.
type CallSite struct {
	Args, Results Places
}

// activation is a call in progress.
type activation struct {
	site      *CallSite
	caller    *frame
	returnPC  int32
	callerTop uint32
	reentered bool // the callee's registers from before the call are saved
}

// Call moves lanes to the start of a function.
func (w *Warp) Call(site *CallSite, callee *Function, lanes ir.Mask) {
	s, home, f := w.stack, w.frame, w.frameOf(callee)
	frameBytes := int(callee.StackBytes) + site.Args.Size() - callee.Params.Size()
	for lane := range lanes.Lanes() {
		a := activation{site: site, caller: home, returnPC: w.pc + 1, callerTop: s.Top[lane], reentered: f.inside.Has(lane)}
		s.calls[lane] = append(s.calls[lane], a)
		start := w.Push(lane, uint64(frameBytes), uint64(callee.StackAlign))
		args := site.Args.Read(w, lane)
		w.use(f)
		if a.reentered {
			for _, r := range callee.State {
				s.saved[lane] = append(s.saved[lane], w.Get(r, lane))
			}
		}
		w.U32(callee.FramePointer)[lane] = start
		rest := callee.Params.Write(w, lane, args)
		copy(s.At(lane, start+callee.StackBytes).Bytes(uint64(len(rest))), rest)
		w.use(home)
	}
	f.inside |= lanes
	w.spend()
	w.use(f)
	w.divert(lanes, 0, runnable)
	w.use(home)
}

// Leave returns lanes from the running function, each to its own caller.
func (w *Warp) Leave(lanes ir.Mask) {
	s, callee, f := w.stack, w.fn, w.frame
	for lane := range lanes.Lanes() {
		last := len(s.calls[lane]) - 1
		a := &s.calls[lane][last]
		results := callee.Results.Read(w, lane)
		if a.reentered {
			start := len(s.saved[lane]) - len(callee.State)
			for i, r := range callee.State {
				w.Set(r, lane, s.saved[lane][start+i])
			}
			s.saved[lane] = s.saved[lane][:start]
		} else {
			f.inside &^= 1 << lane
		}
		s.calls[lane], s.Top[lane] = s.calls[lane][:last], a.callerTop
		w.use(a.caller)
		a.site.Results.Write(w, lane, results)
		w.divert(1<<lane, a.returnPC, runnable)
		w.use(f)
	}
}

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
