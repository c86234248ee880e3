package simt

import (
	"math"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/kernel/atomic128"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() { define(decodeAtomic, "atom", "red") }

// atomicFunc computes a location's new value. Both arguments are zero-extended.
type atomicFunc = func(old, operand uint64) uint64

// atomicOperation returns nil if the operation does not apply to the type.
func atomicOperation(op string, t ptx.Type) atomicFunc {
	if t.IsFloat() {
		return floatAtomic(op, t)
	}
	if t.Size() != 4 && t.Size() != 8 {
		return nil
	}
	integer := t.IsSigned() || t.IsUnsigned()
	switch {
	case op == "and" && t.IsBits():
		return func(a, b uint64) uint64 { return a & b }
	case op == "or" && t.IsBits():
		return func(a, b uint64) uint64 { return a | b }
	case op == "xor" && t.IsBits():
		return func(a, b uint64) uint64 { return a ^ b }
	case op == "exch" && t.IsBits():
		return func(_, b uint64) uint64 { return b }
	case op == "add" && integer:
		return func(a, b uint64) uint64 { return a + b }
	case op == "min" && t.IsSigned():
		return func(a, b uint64) uint64 { return uint64(min(int64(ir.Extend(a, t)), int64(ir.Extend(b, t)))) }
	case op == "max" && t.IsSigned():
		return func(a, b uint64) uint64 { return uint64(max(int64(ir.Extend(a, t)), int64(ir.Extend(b, t)))) }
	case op == "min" && integer:
		return func(a, b uint64) uint64 { return min(a, b) }
	case op == "max" && integer:
		return func(a, b uint64) uint64 { return max(a, b) }
	case op == "inc" && t == ptx.U32:
		return wrappingIncrement
	case op == "dec" && t == ptx.U32:
		return wrappingDecrement
	}
	return nil
}

func wrappingIncrement(old, bound uint64) uint64 {
	if old >= bound {
		return 0
	}
	return old + 1
}

func wrappingDecrement(old, bound uint64) uint64 {
	if old == 0 || old > bound {
		return bound
	}
	return old - 1
}

func floatAtomic(op string, t ptx.Type) atomicFunc {
	switch {
	case t == ptx.F32 && op == "add":
		return addFloat32Bits
	case t == ptx.F64 && op == "add":
		return func(a, b uint64) uint64 { return math.Float64bits(math.Float64frombits(a) + math.Float64frombits(b)) }
	case t == ptx.F16:
		return halfAtomic(op, fp.F16)
	case t == ptx.BF16:
		return halfAtomic(op, fp.BF16)
	case t == ptx.F16x2:
		return pairwise(halfAtomic(op, fp.F16))
	case t == ptx.BF16x2:
		return pairwise(halfAtomic(op, fp.BF16))
	}
	return nil
}

func addFloat32Bits(a, b uint64) uint64 {
	sum := math.Float32frombits(uint32(a)) + math.Float32frombits(uint32(b))
	if math.IsNaN(float64(sum)) {
		return fp.F32.NaN()
	}
	return uint64(math.Float32bits(sum))
}

// addFlushing is add.f32 as hardware does it in global memory.
func addFlushing(a, b uint64) uint64 {
	return fp.F32.Flush(addFloat32Bits(fp.F32.Flush(a), fp.F32.Flush(b)))
}

func halfAtomic(op string, f fp.Format) atomicFunc {
	if op == "add" {
		return func(a, b uint64) uint64 { return f.FMA(f.Decode(a), 1, f.Decode(b), fp.NearestEven) }
	}
	choose, ok := map[string]func(x, y float64) float64{"min": math.Min, "max": math.Max}[op]
	if !ok {
		return nil
	}
	return func(a, b uint64) uint64 {
		x, y := f.Decode(a), f.Decode(b)
		if math.IsNaN(x) {
			x = y
		} else if math.IsNaN(y) {
			y = x
		}
		return f.Encode(choose(x, y), fp.NearestEven)
	}
}

func pairwise(f atomicFunc) atomicFunc {
	if f == nil {
		return nil
	}
	return func(a, b uint64) uint64 { return f(a&0xffff, b&0xffff) | f(a>>16, b>>16)<<16 }
}

// atomicUpdate applies f to 2, 4 or 8 aligned bytes, and returns what they held.
func atomicUpdate(target []byte, f atomicFunc, operand uint64) (old uint64) {
	p := hostAddressOf(target)
	if len(target) == 8 {
		for word := at[uint64](p); ; {
			old = atomic.LoadUint64(word)
			if atomic.CompareAndSwapUint64(word, old, f(old, operand)) {
				return old
			}
		}
	}
	shift := 8 * (p % wordBytes)
	field := uint32(1<<(8*len(target))-1) << shift
	for word := at[uint32](p - p%wordBytes); ; {
		whole := atomic.LoadUint32(word)
		old = uint64(whole & field >> shift)
		if atomic.CompareAndSwapUint32(word, whole, whole&^field|uint32(f(old, operand))<<shift&field) {
			return old
		}
	}
}

// update is a decoded atom or red.
type update struct {
	access
	t                 ptx.Type
	operands, results []slot // by element; red has no results
	expected          []slot // of cas
	shared, global    atomicFunc
}

func decodeAtomic(d *decoder) {
	ordering := d.Choice("relaxed", "acquire", "release", "acq_rel")
	relaxed, acquires := ordering <= 0, ordering == 1 || ordering == 3
	d.Choice(scopes...)
	noFlush := d.Take("noftz")
	op := d.Require("add", "cas", "exch", "and", "or", "xor", "inc", "dec", "min", "max")
	u := &update{access: access{space: d.takeSpace(), use: useUpdate, reads: op != "exch", writes: true, site: d.newSite()}}
	n := d.TakeVector()
	u.t = d.TakeType()
	u.size = uint64(n * u.t.Size())
	u.align, u.shared = u.size, atomicOperation(op, u.t)
	if u.global = u.shared; u.t == ptx.F32 {
		u.global = addFlushing
	}
	returns := d.In.Opcode == "atom"
	swaps := op == "cas" && u.t.IsBits() && u.t != ptx.B8 || op == "exch" && u.t == ptx.B128
	switch {
	case u.shared == nil && !swaps, !returns && (op == "cas" || op == "exch"), n > 1 && !u.t.IsFloat(), u.size > 16:
		d.Refuse("operation .%s does not apply to this type", op)
	case op == "add" && u.t == ptx.S64, u.t.IsFloat() && op != "add" && n == 1:
		d.Refuse("PTX has no atomic .%s of one .%v", op, u.t)
	case noFlush != (u.t.IsFloat() && u.t != ptx.F32 && u.t != ptx.F64):
		d.Refuse(".noftz goes with the half-precision types, and they with it")
	case u.space > spaceCluster:
		d.Refuse("atomics need global or shared memory")
	}
	d.decodeAtomicOperands(u, n, returns, op == "cas")
	if u.kind = check.AtomicAccess; u.results != nil {
		p := d.polling()
		if u.polls = p.Polls(d.index) || acquires && p.Tested(d.index); u.polls {
			u.kind = check.PollingAtomic
		}
	}
	u.counts = relaxed && op == "add" && !u.t.IsFloat() && u.t.Size() == 4 && u.results == nil
	switch {
	case u.t == ptx.B128:
		d.emit(u.swapWide)
	case u.counts:
		d.emit(u.count)
		d.accelerateCount(u)
	default:
		d.emit(u.run)
	}
	if combine, ok := reductionCodes[op]; ok && u.results == nil && n == 1 && !noFlush {
		typed := u.typed([]reg{u.operands[0].reg}, u.t.Size())
		typed.Combine = combine
		d.describeAccess(ir.Reduce, u.t, u.space, typed)
	}
}

var reductionCodes = map[string]ir.Code{"add": ir.Add, "min": ir.Min, "max": ir.Max, "and": ir.And, "or": ir.Or, "xor": ir.Xor}

func (d *decoder) decodeAtomicOperands(u *update, n int, returns, compares bool) {
	slots := func(regs []reg) (all []slot) {
		for _, r := range regs {
			all = appendSlots(all, r, ir.RowBytes(u.t))
		}
		return all
	}
	next := 0
	if returns {
		if next++; !d.isUnused(d.Operand(0)) {
			u.results = slots(d.DstVector(0, u.t, n))
		}
	}
	u.address = d.address(d.Operand(next), u.space)
	if compares {
		next++
		u.expected = slots(d.SrcVector(next, u.t, n))
	}
	u.operands = slots(d.SrcVector(next+1, u.t, n))
	d.takeCacheHint(next + 2)
}

// prepare does what an update needs before it touches memory.
func (u *update) prepare(w *warp, m mask) *[warpSize]hostAddress {
	hosts, watched := w.locate(&u.access, m)
	if u.polls {
		w.synchronize()
	}
	for lane := range watched.Lanes() {
		w.checkRace(&u.access, lane, hosts[lane], false)
	}
	if !u.counts {
		w.worker.stopCounting()
	}
	if u.results != nil { // It may be a ticket for what another thread has written.
		w.synchronize()
	} else {
		w.send()
	}
	return hosts
}

func (u *update) run(w *warp, m mask) {
	hosts := u.prepare(w, m)
	size, first := u.t.Size(), hosts[m.First()]
	used := ^uint64(0) >> (64 - 8*size)
	var old, expected uint64
	shared, global := u.shared, u.global
	if u.expected != nil {
		shared = func(old, replacement uint64) uint64 {
			if old == expected {
				return replacement
			}
			return old
		}
		global = shared
	}
	own := hostAddressOf(w.block.shared)
	for lane := range m.Lanes() {
		if u.expected != nil {
			expected = u.expected[0].get(w, lane) & used
		}
		for i, operand := range u.operands {
			p, value := hosts[lane]+hostAddress(i*size), operand.get(w, lane)&used
			if p-own < hostAddress(len(w.block.shared)) {
				old = readValue(p, size)
				writeValue(p, size, shared(old, value))
			} else {
				old = atomicUpdate(p.bytes(uint64(size)), global, value)
			}
			if u.results != nil {
				u.results[i].set(w, lane, old)
			}
		}
	}
	if u.results != nil {
		w.observe(&u.access, first, u.results[0].get(w, m.First()))
	}
}

func (u *update) swapWide(w *warp, m mask) {
	hosts := u.prepare(w, m)
	var old atomic128.Value
	for lane := range m.Lanes() {
		pair := func(s []slot) atomic128.Value { return atomic128.Value{s[0].get(w, lane), s[1].get(w, lane)} }
		if target := at[atomic128.Value](hosts[lane]); u.expected == nil {
			old = atomic128.Swap(target, pair(u.operands))
		} else {
			old = atomic128.CompareAndSwap(target, pair(u.expected), pair(u.operands))
		}
		for i, result := range u.results {
			result.set(w, lane, old[i])
		}
	}
	w.observe(&u.access, hosts[m.First()], old[0]^old[1])
}
