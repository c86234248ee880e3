package simt

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() {
	define(decodeAlloca, "alloca")
	define(decodeStackSave, "stacksave")
	define(decodeStackRestore, "stackrestore")
}

// stack is the local memory and the calls in progress of a warp's threads.
type stack struct {
	access.Local
	calls [ir.WarpSize][]activation
	saved [ir.WarpSize][]uint64 // the registers of functions that were entered again
}

// layOutFrame places the function's parameters and variables. Local variables come
// last, so that an overrun of one leaves the frame. Only variable arguments follow.
func (d *decoder) layOutFrame() {
	f, fn := d.function, d.fn
	d.arguments, d.locals = map[*ptx.Variable]uint64{}, map[*ptx.Variable]uint64{}
	candidates := [][]*ptx.Variable{f.Variables, f.Params, f.Results}
	if f.Kernel {
		var offsets []uint64
		offsets, d.argumentBytes = ptx.Layout(f.Params)
		for i, v := range f.Params {
			d.arguments[v] = offsets[i]
		}
		candidates = candidates[:1]
	}
	var variables []*ptx.Variable
	fn.stackAlign = 16
	for _, in := range []ptx.Space{ptx.Param, ptx.Local} {
		for _, list := range candidates {
			for _, v := range list {
				if v.Space == in && !v.Unsized {
					variables = append(variables, v)
					fn.stackAlign = max(fn.stackAlign, uint32(min(v.Align, space.MaxStackBytes)))
				}
			}
		}
	}
	if fn.variadic = isVariadic(f); fn.variadic {
		variables = append(variables, f.Params[len(f.Params)-1])
	}
	offsets, size := ptx.Layout(variables)
	if size > space.MaxStackBytes {
		panic(isa.Refusal{Err: f.Pos.Errorf("the stack frame of %s has %d bytes; the limit is %d", f.Name, size, space.MaxStackBytes)})
	}
	for i, v := range variables {
		d.locals[v] = offsets[i]
	}
	fn.stackBytes, fn.usesStack = uint32(size), size > 0
	if f.Kernel {
		fn.framePointer = d.Constant(0, ptx.U32)
		return
	}
	fn.framePointer = d.newRegister(ir.NarrowRowBytes)
	fn.params, fn.results = d.formalPlaces(f.Params), d.formalPlaces(f.Results)
}

func (w *warp) resetStack() {
	if w.stack == nil {
		w.stack = new(stack)
		w.Local = &w.stack.Local
	}
	s, size := w.stack, w.worker.kernel.entry.stackBytes
	s.Reserve(max(size, 1))
	for lane := range ir.WarpSize {
		s.Top[lane], s.calls[lane], s.saved[lane] = size, s.calls[lane][:0], s.saved[lane][:0]
	}
	for _, f := range w.frames {
		f.inside = 0
	}
}

// push allocates on a lane's stack, and returns the local address.
func (w *warp) push(lane int, bytes, align uint64) uint32 {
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

func decodeAlloca(d *decoder) {
	t := d.TakeType(ptx.U32, ptx.U64)
	d.Arity(2, 3)
	align := uint64(8)
	if len(d.In.Operands) == 3 {
		align = d.Immediate(2)
	}
	if align == 0 || align&(align-1) != 0 || align > space.MaxStackBytes {
		d.Refuse("%d is no alignment", align)
	}
	size, result := d.srcSlot(1, t), d.result(t)
	d.fn.usesStack = true
	d.emit(func(w *warp, m ir.Mask) {
		for lane := range m.Lanes() {
			w.Set(result, lane, uint64(w.push(lane, w.Get(size, lane), max(align, 8))))
		}
	})
}

func decodeStackSave(d *decoder) {
	d.Arity(1)
	result := d.result(d.TakeType(ptx.U32, ptx.U64))
	d.fn.usesStack = true
	d.emit(func(w *warp, m ir.Mask) {
		for lane := range m.Lanes() {
			w.Set(result, lane, uint64(w.stack.Top[lane]))
		}
	})
}

func decodeStackRestore(d *decoder) {
	d.Arity(1)
	saved, fn := d.srcSlot(0, d.TakeType(ptx.U32, ptx.U64)), d.fn
	fn.usesStack = true
	d.emit(func(w *warp, m ir.Mask) {
		for lane := range m.Lanes() {
			top := w.Get(saved, lane)
			if top > uint64(w.stack.Top[lane]) || top < uint64(w.U32(fn.framePointer)[lane]+fn.stackBytes) {
				w.Fail(lane, driver.ErrHardwareStackError, "stackrestore to %#x, which no stacksave of this call gave", top)
			}
			w.stack.Top[lane] = uint32(top)
		}
	})
}
