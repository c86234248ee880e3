package simt

import (
	"github.com/cuasync/cuasync/internal/kernel/atomic128"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() { define(decodeAtomic, "atom", "red") }

// update is a decoded atom or red.
type update struct {
	access
	t                 ptx.Type
	operands, results []ir.Slot // by element; red has no results
	expected          []ir.Slot // of cas
	shared, global    isa.AtomicFunc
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
	u.align, u.shared = u.size, isa.AtomicOperation(op, u.t)
	if u.global = u.shared; u.t == ptx.F32 {
		u.global = isa.AddFlushing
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
	case u.space > space.Cluster:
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
		typed := u.typed([]ir.Reg{u.operands[0].Reg}, u.t.Size())
		typed.Combine = combine
		d.describeAccess(ir.Reduce, u.t, u.space, typed)
	}
}

var reductionCodes = map[string]ir.Code{"add": ir.Add, "min": ir.Min, "max": ir.Max, "and": ir.And, "or": ir.Or, "xor": ir.Xor}

func (d *decoder) decodeAtomicOperands(u *update, n int, returns, compares bool) {
	slots := func(regs []ir.Reg) (all []ir.Slot) {
		for _, r := range regs {
			all = ir.AppendSlots(all, r, ir.RowBytes(u.t))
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
func (u *update) prepare(w *warp, m ir.Mask) *[ir.WarpSize]raw.Address {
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

func (u *update) run(w *warp, m ir.Mask) {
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
	own := raw.AddressOf(w.block.shared)
	for lane := range m.Lanes() {
		if u.expected != nil {
			expected = w.Get(u.expected[0], lane) & used
		}
		for i, operand := range u.operands {
			p, value := hosts[lane]+raw.Address(i*size), w.Get(operand, lane)&used
			if p-own < raw.Address(len(w.block.shared)) {
				old = raw.Read(p, size)
				raw.Write(p, size, shared(old, value))
			} else {
				old = raw.Update(p.Bytes(uint64(size)), global, value)
			}
			if u.results != nil {
				w.Set(u.results[i], lane, old)
			}
		}
	}
	if u.results != nil {
		w.observe(&u.access, first, w.Get(u.results[0], m.First()))
	}
}

func (u *update) swapWide(w *warp, m ir.Mask) {
	hosts := u.prepare(w, m)
	var old atomic128.Value
	for lane := range m.Lanes() {
		pair := func(s []ir.Slot) atomic128.Value { return atomic128.Value{w.Get(s[0], lane), w.Get(s[1], lane)} }
		if target := raw.At[atomic128.Value](hosts[lane]); u.expected == nil {
			old = atomic128.Swap(target, pair(u.operands))
		} else {
			old = atomic128.CompareAndSwap(target, pair(u.expected), pair(u.operands))
		}
		for i, result := range u.results {
			w.Set(result, lane, old[i])
		}
	}
	w.observe(&u.access, hosts[m.First()], old[0]^old[1])
}
