package memory

import (
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() {
	Families.Define(decodeConvertAddress, "cvta")
	Families.Define(decodeIsSpace, "isspacep")
	Families.Define(decodeMapAddress, "mapa")
	Families.Define(decodeGetRank, "getctarank")
}

func decodeConvertAddress(d *decode.Decoder) {
	to, s, t := d.Take("to"), d.TakeSpace(), d.TakeType(ptx.U64)
	if s == space.Generic {
		d.Refuse("a state space is required")
	}
	d.Arity(2)
	delta := s.Window()
	if s == space.Param && !d.Out.Kernel {
		delta = space.Local.Window()
	}
	if to {
		delta = -delta
	}
	if op := d.Operand(1); op.Kind == ptx.VariableOperand {
		if _, home := d.Variable(op.Variable); home.Window() != delta {
			d.Refuse("%s is in the %v space", op.Name, home)
		}
	}
	a := d.Src(1, t)
	d.Offset(d.Dst(0, t), a, t, delta)
}

func decodeIsSpace(d *decode.Decoder) {
	s := d.TakeSpace()
	if s == space.Generic {
		d.Refuse("a state space is required")
	}
	d.Arity(2)
	a, p := d.Src(1, ptx.U64), d.Dst(0, ptx.Pred)
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		var inside ir.Mask
		for lane := range m.Lanes() {
			if pointsInto(w, s, w.U64(a)[lane]) {
				inside |= 1 << lane
			}
		}
		w.SetPred(p, m, inside)
	})
}

func pointsInto(w *simt.Warp, s space.Space, generic uint64) bool {
	actual, address := space.Resolve(space.Generic, generic)
	switch actual {
	case space.Global:
		if w.Checker.IsConstant(address) {
			return s == space.Const
		}
	case space.Shared:
		return s == space.Shared || s == space.Cluster
	case space.Cluster:
		return s == space.Cluster || s == space.Shared && int(address>>space.RankShift) == w.Block().Rank()+1
	case space.Param:
		// The parameter window lies inside the global one.
		return s == space.Param || s == space.Global
	default:
	}
	return s == actual
}

func decodeMapAddress(d *decode.Decoder) {
	d.Arity(3)
	s, t := d.TakeSpaceOf(space.Generic, space.Cluster), d.TakeType(ptx.U32, ptx.U64)
	from, rank := d.SrcSlot(1, t), d.Src(2, ptx.U32)
	to := d.Result(t)
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		for lane := range m.Lanes() {
			address := w.Get(from, lane)
			inCluster := w.SharedAddress(lane, s, address)
			w.Set(to, lane, address-inCluster+w.ClusterAddress(w.U32(rank)[lane], inCluster%(1<<space.RankShift)))
		}
	})
}

func decodeGetRank(d *decode.Decoder) {
	d.Arity(2)
	s, t := d.TakeSpaceOf(space.Generic, space.Cluster), d.TakeType(ptx.U32, ptx.U64)
	address, rank := d.SrcSlot(1, t), d.Dst(0, ptx.U32)
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		for lane := range m.Lanes() {
			owner, _ := w.LocateShared(lane, s, w.Get(address, lane))
			w.U32(rank)[lane] = uint32(owner.Rank())
		}
	})
}
