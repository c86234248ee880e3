package memory

import (
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/atomic128"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() { Families.Define(decodeAtomic, "atom", "red") }

// update is a decoded atom or red.
type update struct {
	access.Spec
	t                 ptx.Type
	operands, results []ir.Slot // by element; red has no results
	expected          []ir.Slot // of cas
	shared, global    isa.AtomicFunc
}

func decodeAtomic(d *decode.Decoder) {
	ordering := d.Choice("relaxed", "acquire", "release", "acq_rel")
	relaxed, acquires := ordering <= 0, ordering == 1 || ordering == 3
	d.Choice(decode.Scopes...)
	noFlush := d.Take("noftz")
	op := d.Require("add", "cas", "exch", "and", "or", "xor", "inc", "dec", "min", "max")
	u := &update{Spec: access.Spec{Space: d.TakeSpace(), Use: access.Update, Reads: op != "exch", Writes: true, Site: d.NewSite()}}
	n := d.TakeVector()
	u.t = d.TakeType()
	u.Size = uint64(n * u.t.Size())
	u.Align, u.shared = u.Size, isa.AtomicOperation(op, u.t)
	if u.global = u.shared; u.t == ptx.F32 {
		u.global = isa.AddFlushing
	}
	returns := d.In.Opcode == "atom"
	swaps := op == "cas" && u.t.IsBits() && u.t != ptx.B8 || op == "exch" && u.t == ptx.B128
	switch {
	case u.shared == nil && !swaps, !returns && (op == "cas" || op == "exch"), n > 1 && !u.t.IsFloat(), u.Size > 16:
		d.Refuse("operation .%s does not apply to this type", op)
	case op == "add" && u.t == ptx.S64, u.t.IsFloat() && op != "add" && n == 1:
		d.Refuse("PTX has no atomic .%s of one .%v", op, u.t)
	case noFlush != (u.t.IsFloat() && u.t != ptx.F32 && u.t != ptx.F64):
		d.Refuse(".noftz goes with the half-precision types, and they with it")
	case u.Space > space.Cluster:
		d.Refuse("atomics need global or shared memory")
	}
	decodeAtomicOperands(d, u, n, returns, op == "cas")
	if u.Kind = check.AtomicAccess; u.results != nil {
		p := d.Polling()
		if u.Polls = p.Polls(d.Index) || acquires && p.Tested(d.Index); u.Polls {
			u.Kind = check.PollingAtomic
		}
	}
	u.Counts = relaxed && op == "add" && !u.t.IsFloat() && u.t.Size() == 4 && u.results == nil
	switch {
	case u.t == ptx.B128:
		d.EmitStep(u.swapWide)
	case u.Counts:
		d.EmitStep(u.count)
		d.Accelerate(u.Shortcut("count", []ir.Reg{u.operands[0].Reg}))
	default:
		d.EmitStep(u.run)
	}
	if combine, ok := reductionCodes[op]; ok && u.results == nil && n == 1 && !noFlush {
		typed := decode.TypedAccess(&u.Spec, []ir.Reg{u.operands[0].Reg}, u.t.Size())
		typed.Combine = combine
		d.DescribeAccess(ir.Reduce, u.t, u.Space, typed)
	}
}

var reductionCodes = map[string]ir.Code{"add": ir.Add, "min": ir.Min, "max": ir.Max, "and": ir.And, "or": ir.Or, "xor": ir.Xor}

func decodeAtomicOperands(d *decode.Decoder, u *update, n int, returns, compares bool) {
	slots := func(regs []ir.Reg) (all []ir.Slot) {
		for _, r := range regs {
			all = ir.AppendSlots(all, r, ir.RowBytes(u.t))
		}
		return all
	}
	next := 0
	if returns {
		if next++; !d.IsUnused(d.Operand(0)) {
			u.results = slots(d.DstVector(0, u.t, n))
		}
	}
	u.Operand = d.Address(d.Operand(next), u.Space)
	if compares {
		next++
		u.expected = slots(d.SrcVector(next, u.t, n))
	}
	u.operands = slots(d.SrcVector(next+1, u.t, n))
	d.TakeCacheHint(next + 2)
}

// prepare does what an update needs before it touches memory.
func (u *update) prepare(w *simt.Warp, m ir.Mask) *[ir.WarpSize]raw.Address {
	hosts, watched := w.Locate(&u.Spec, m)
	if u.Polls {
		w.Synchronize()
	}
	for lane := range watched.Lanes() {
		w.CheckRace(&u.Spec, lane, hosts[lane], false)
	}
	if !u.Counts {
		w.Checker.StopCounting()
	}
	if u.results != nil { // It may be a ticket for what another thread has written.
		w.Synchronize()
	} else {
		w.Send()
	}
	return hosts
}

func (u *update) count(w *simt.Warp, m ir.Mask) {
	w.Count(&u.Spec, u.prepare(w, m), w.U32(u.operands[0].Reg), m)
}

func (u *update) run(w *simt.Warp, m ir.Mask) {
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
	own := raw.AddressOf(w.Block().Shared)
	for lane := range m.Lanes() {
		if u.expected != nil {
			expected = w.Get(u.expected[0], lane) & used
		}
		for i, operand := range u.operands {
			p, value := hosts[lane]+raw.Address(i*size), w.Get(operand, lane)&used
			if p-own < raw.Address(len(w.Block().Shared)) {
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
		w.Observe(&u.Spec, first, w.Get(u.results[0], m.First()))
	}
}

func (u *update) swapWide(w *simt.Warp, m ir.Mask) {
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
	w.Observe(&u.Spec, hosts[m.First()], old[0]^old[1])
}
