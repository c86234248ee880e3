package simt

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() { define(decodeCall, "call") }

// place is where a function keeps one argument or result: in a register, or else
// at an offset in its stack frame.
type place struct {
	register     ir.Slot
	offset, size uint32
}

// places lists the arguments or the results. They pass between caller and callee
// as a string of bytes.
type places []place

func (ps places) size() (bytes int) {
	for _, p := range ps {
		bytes += int(p.size)
	}
	return bytes
}

// read returns a lane's values in the running function. They are valid until the
// worker's next read.
func (ps places) read(w *warp, lane int) []byte {
	b := w.worker.buffer[:0]
	for _, p := range ps {
		if p.register.Bytes != 0 {
			b = binary.LittleEndian.AppendUint64(b, w.Get(p.register, lane))[:len(b)+int(p.size)]
		} else {
			b = append(b, p.memory(w, lane)...)
		}
	}
	w.worker.buffer = b
	return b
}

// write returns the bytes that are left over.
func (ps places) write(w *warp, lane int, b []byte) []byte {
	for _, p := range ps {
		if p.register.Bytes != 0 {
			var value [8]byte
			copy(value[:], b[:p.size])
			w.Set(p.register, lane, binary.LittleEndian.Uint64(value[:]))
		} else {
			copy(p.memory(w, lane), b)
		}
		b = b[p.size:]
	}
	return b
}

func (p place) memory(w *warp, lane int) []byte {
	return w.stack.At(lane, w.U32(w.fn.framePointer)[lane]+p.offset).Bytes(uint64(p.size))
}

func (ps places) withRegister(r ir.Reg, t ptx.Type) places {
	for _, s := range ir.AppendSlots(nil, r, ir.RowBytes(t)) {
		ps = append(ps, place{register: s, size: uint32(min(t.Size(), 8))})
	}
	return ps
}

func (d *decoder) formalPlaces(variables []*ptx.Variable) (ps places) {
	for _, v := range variables {
		if v.Space != ptx.Reg {
			ps = append(ps, place{offset: uint32(d.locals[v]), size: uint32(v.Size)})
			continue
		}
		for i := range int32(v.Size) / int32(v.Type.Size()) {
			ps = ps.withRegister(d.place(v.Register+i, false), v.Type)
		}
	}
	return ps
}

// actualPlaces decodes a call's list of arguments or results. Constants take their
// types from the formal ones.
func (d *decoder) actualPlaces(list []ptx.Operand, formals []*ptx.Variable, decode func(*ptx.Operand, ptx.Type) ir.Reg) (ps places) {
	if n := len(list); n != len(formals) && (n+1 != len(formals) || !formals[n].Unsized) {
		d.Refuse("the call has %d arguments or results where the function has %d", len(list), len(formals))
	}
	for i := range list {
		op, formal, before := &list[i], formals[i], len(ps)
		if offset, ok := d.locals[op.Variable]; ok && op.Variable.Space == ptx.Param {
			ps = append(ps, place{offset: uint32(offset), size: uint32(op.Variable.Size)})
		} else if op.Kind == ptx.VectorOperand {
			for j := range op.Elements {
				ps = ps.withRegister(decode(&op.Elements[j], formal.Type), formal.Type)
			}
		} else {
			ps = ps.withRegister(decode(op, formal.Type), formal.Type)
		}
		if formal.Unsized && i+1 < len(formals) {
			d.Refuse("only the last parameter can be an array without a size")
		}
		if size := ps[before:].size(); uint64(size) != formal.Size && !formal.Unsized {
			d.Refuse("%d bytes are passed for %s, which has %d", size, formal.Name, formal.Size)
		}
	}
	return ps
}

func isVariadic(f *ptx.Function) bool {
	return !f.Kernel && len(f.Params) > 0 && f.Params[len(f.Params)-1].Unsized
}

// callSite is a decoded call.
type callSite struct {
	args, results places
}

// activation is a call in progress.
type activation struct {
	site      *callSite
	caller    *frame
	returnPC  int32
	callerTop uint32
	reentered bool // the callee's registers from before the call are saved
}

func decodeCall(d *decoder) {
	d.Take("uni")
	var args, results []ptx.Operand
	next := 0
	list := func() (elements []ptx.Operand) {
		if next < len(d.In.Operands) && d.Operand(next).Kind == ptx.ListOperand {
			elements = d.Operand(next).Elements
			next++
		}
		return elements
	}
	results = list()
	target := d.Operand(next)
	next++
	args = list()
	var signature *ptx.Function
	if target.Kind == ptx.FunctionOperand {
		d.Arity(next)
		signature = d.module.Functions[target.Index]
	} else {
		d.Arity(next + 1)
		signature = d.indirectSignature(d.Operand(next))
	}
	if slices.ContainsFunc(signature.Results, func(v *ptx.Variable) bool { return v.Unsized }) {
		d.Refuse("a result cannot be an array without a size")
	}
	site := &callSite{
		args:    d.actualPlaces(args, signature.Params, d.Source),
		results: d.actualPlaces(results, signature.Results, d.Destination),
	}
	d.fn.usesStack = true
	switch {
	case target.Kind != ptx.FunctionOperand:
		d.emitIndirectCall(site, d.Source(target, ptx.U64))
	case !signature.Defined && builtins[signature.Name].run != nil:
		d.emitBuiltin(site, signature.Name)
	default:
		d.requireDefinition(signature)
		if signature.Kernel {
			d.Refuse("%s is a kernel, and device-side launch is not supported", signature.Name)
		}
		callee := d.loaded.functions[signature.Index]
		d.fn.callees = append(d.fn.callees, callee)
		d.emit(func(w *warp, m ir.Mask) { w.call(site, callee, m) })
	}
}

func (d *decoder) requireDefinition(f *ptx.Function) {
	switch {
	case f.Defined:
	case strings.HasPrefix(f.Name, "__nv_"):
		d.Refuse("function %s is not defined in this module: link libdevice into it", f.Name)
	case strings.HasPrefix(strings.TrimLeft(f.Name, "_"), "cuda"):
		d.Refuse("function %s belongs to the device runtime, and device-side launch is not supported", f.Name)
	default:
		d.Refuse("function %s is not defined in this module", f.Name)
	}
}

// indirectSignature takes it from a prototype, a list of targets or a table.
func (d *decoder) indirectSignature(op *ptx.Operand) *ptx.Function {
	switch {
	case op.Kind == ptx.PrototypeOperand:
		var lists [2][]*ptx.Variable
		for i := range lists {
			for _, e := range op.Elements[i].Elements {
				lists[i] = append(lists[i], e.Variable)
			}
		}
		return &ptx.Function{Results: lists[0], Params: lists[1]}
	case op.Kind == ptx.TargetsOperand && len(op.Elements) > 0 && op.Elements[0].Kind == ptx.FunctionOperand:
		return d.module.Functions[op.Elements[0].Index]
	case op.Kind == ptx.VariableOperand && len(op.Variable.Relocations) > 0 && op.Variable.Relocations[0].Function != nil:
		return op.Variable.Relocations[0].Function
	}
	d.Refuse("an indirect call needs a prototype or a list of targets")
	return nil
}

func (d *decoder) emitIndirectCall(site *callSite, pointer ir.Reg) {
	d.fn.callsIndirectly = true
	functions := d.loaded.functions
	d.emit(func(w *warp, m ir.Mask) {
		for m != 0 {
			address := w.U64(pointer)[m.First()]
			index, ok := space.FunctionAt(address, len(functions))
			if !ok || functions[index].code == nil || functions[index].kernel {
				w.Fail(m.First(), driver.ErrInvalidPC, "indirect call to %#x, which is no device function of this module", address)
			}
			callee := functions[index]
			if extra := site.args.size() - callee.params.size(); extra < 0 || extra > 0 && !callee.variadic || callee.results.size() != site.results.size() {
				w.Fail(m.First(), driver.ErrInvalidPC, "indirect call to %s, which does not match the call's prototype", callee.name)
			}
			alike := raw.LanesEqual(w.U64(pointer), m, address)
			w.call(site, callee, alike)
			m &^= alike
		}
	})
}

// call moves lanes to the start of a function.
func (w *warp) call(site *callSite, callee *function, lanes ir.Mask) {
	s, home, f := w.stack, w.frame, w.frameOf(callee)
	frameBytes := int(callee.stackBytes) + site.args.size() - callee.params.size()
	for lane := range lanes.Lanes() {
		a := activation{site: site, caller: home, returnPC: w.pc + 1, callerTop: s.Top[lane], reentered: f.inside.Has(lane)}
		s.calls[lane] = append(s.calls[lane], a)
		start := w.push(lane, uint64(frameBytes), uint64(callee.stackAlign))
		args := site.args.read(w, lane)
		w.use(f)
		if a.reentered {
			for _, r := range callee.state {
				s.saved[lane] = append(s.saved[lane], w.Get(r, lane))
			}
		}
		w.U32(callee.framePointer)[lane] = start
		rest := callee.params.write(w, lane, args)
		copy(s.At(lane, start+callee.stackBytes).Bytes(uint64(len(rest))), rest)
		w.use(home)
	}
	f.inside |= lanes
	w.spend()
	w.use(f)
	w.divert(lanes, 0, runnable)
	w.use(home)
}

// leave returns lanes from the running function, each to its own caller.
func (w *warp) leave(lanes ir.Mask) {
	s, callee, f := w.stack, w.fn, w.frame
	for lane := range lanes.Lanes() {
		last := len(s.calls[lane]) - 1
		a := &s.calls[lane][last]
		results := callee.results.read(w, lane)
		if a.reentered {
			start := len(s.saved[lane]) - len(callee.state)
			for i, r := range callee.state {
				w.Set(r, lane, s.saved[lane][start+i])
			}
			s.saved[lane] = s.saved[lane][:start]
		} else {
			f.inside &^= 1 << lane
		}
		s.calls[lane], s.Top[lane] = s.calls[lane][:last], a.callerTop
		w.use(a.caller)
		a.site.results.write(w, lane, results)
		w.divert(1<<lane, a.returnPC, runnable)
		w.use(f)
	}
}
