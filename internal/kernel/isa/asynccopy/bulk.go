package asynccopy

import (
	"encoding/binary"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() {
	Families.Define(decodeAsyncStore, "st.async")
	Families.Define(decodeAsyncReduction, "red.async")
}

const (
	bulkAlignment = 16
	completesOnTx = "mbarrier::complete_tx::bytes"
)

var reductions = []string{"add", "min", "max", "inc", "dec", "and", "or", "xor"}

// reducer returns a mover that combines each element into its target, or nil if
// the type has no such operation.
func reducer(operation string, t ptx.Type) mover {
	combine, size := isa.AtomicOperation(operation, t), t.Size()
	if combine == nil {
		return nil
	}
	return func(to, from []byte) {
		for i := 0; i < len(from); i += size {
			var operand [8]byte
			copy(operand[:], from[i:i+size])
			raw.Update(to[i:i+size], combine, binary.LittleEndian.Uint64(operand[:]))
		}
	}
}

func takeReducer(d *decode.Decoder, types ...ptx.Type) (mover, ptx.Type) {
	operation, t := d.Require(reductions...), d.TakeType(types...)
	move := reducer(operation, t)
	if move == nil {
		d.Refuse("there is no .%s of .%v", operation, t)
	}
	return move, t
}

// delivery is the shared memory that a copy goes to, in one block or several, and
// the mbarrier that counts its bytes there.
type delivery struct {
	space     space.Space
	to        access.Operand
	barrier   mbarrierOperand
	multicast bool
	blocks    ir.Reg
}

// takeDelivery decodes operand 0, the mbarrier in operand i and a multicast mask after it.
func takeDelivery(d *decode.Decoder, s space.Space, i int) *delivery {
	d.Require(completesOnTx)
	v := &delivery{space: s, to: d.Address(d.Operand(0), s), barrier: mbarrierOperand{s, d.Address(d.Operand(i), s), s != space.Shared}}
	if v.multicast = s == space.Cluster && d.Take("multicast::cluster"); v.multicast {
		i++
		v.blocks = d.Src(i, ptx.B16)
	}
	d.TakeCacheHint(i + 1)
	return v
}

// targets is the ranks of the blocks that a lane's copy goes to.
func (v *delivery) targets(w *simt.Warp, lane int, owner *simt.Block) ir.Mask {
	if !v.multicast {
		return 1 << owner.Rank()
	}
	ranks, size := ir.Mask(uint16(w.U32(v.blocks)[lane])), len(w.Block().Cluster())
	if ranks>>size != 0 {
		w.Fail(lane, driver.ErrIllegalInstruction, "the multicast ctaMask is %#x, but the cluster has %d blocks", uint32(ranks), size)
	}
	return ranks
}

// emitDelivery emits a step that has issue make a lane's asyncCopy, and count its
// bytes, for each block that it goes to. That block's copy is at a cluster address.
func emitDelivery(d *decode.Decoder, v *delivery, issue func(w *simt.Warp, lane int, address uint64) (asyncCopy, uint64)) {
	why := v.barrier.whyUninitialized
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		blocks := w.Block().Cluster()
		var early ir.Mask
	lanes:
		for lane := range m.Lanes() {
			owner, offset := w.LocateShared(lane, v.space, v.to.At(w.Registers, lane))
			barrierOwner, barrier := v.barrier.locate(w, lane)
			if barrierOwner != owner {
				w.Fail(lane, driver.ErrIllegalInstruction, "the copy goes to block %d of the cluster, but its mbarrier is in block %d", owner.Rank(), barrierOwner.Rank())
			}
			targets := v.targets(w, lane, owner)
			for rank := range targets.Lanes() {
				if mbarriersOf(blocks[rank])[barrier] == nil {
					early |= 1 << lane
					continue lanes
				}
			}
			for rank := range targets.Lanes() {
				mbarriersOf(blocks[rank])[barrier].track(issue(w, lane, w.ClusterAddress(uint32(rank), offset)))
			}
		}
		w.Stall(early, why)
	})
}

// decodeBulkCopy decodes cp.async.bulk and cp.reduce.async.bulk.
func decodeBulkCopy(d *decode.Decoder) {
	for _, mode := range []string{"im2col", "im2col_no_offs"} {
		if d.Take(mode) {
			d.Refuse("mode .%s is not supported", mode)
		}
	}
	switch tensor := d.Take("tensor"); {
	case d.Take("prefetch"):
		decodeBulkPrefetch(d, tensor)
		return
	case tensor:
		decodeTensorCopy(d)
		return
	}
	move, use := mover(copyAndPad), access.Write
	if d.Take("reduce") {
		d.Take("noftz")
		move, _ = takeReducer(d)
		use = access.Update
	}
	toSpace, fromSpace := d.TakeSpaceOf(space.Global, space.Shared, space.Cluster), d.TakeSpaceOf(space.Global, space.Shared)
	if toSpace == fromSpace {
		d.Refuse("the source and the destination are in the same state space")
	}
	from, size := d.Address(d.Operand(1), fromSpace), d.Src(2, ptx.U32)
	issue := func(w *simt.Warp, lane int, s space.Space, to uint64) (t asyncCopy, n uint64) {
		if n = uint64(w.U32(size)[lane]); n%bulkAlignment != 0 {
			w.Fail(lane, driver.ErrIllegalInstruction, "the size of a bulk copy is %d bytes, and must be a multiple of %d", n, bulkAlignment)
		}
		if n == 0 {
			return asyncCopy{move: move}, 0
		}
		return asyncCopy{w.Bytes(lane, s, to, n, bulkAlignment, use), w.Bytes(lane, fromSpace, from.At(w.Registers, lane), n, bulkAlignment, access.Read), move}, n
	}
	if toSpace != space.Global {
		emitDelivery(d, takeDelivery(d, toSpace, 3), func(w *simt.Warp, lane int, to uint64) (asyncCopy, uint64) { return issue(w, lane, space.Cluster, to) })
		return
	}
	to := d.Address(d.Operand(0), space.Global)
	emitBulkGroup(d, 3, func(w *simt.Warp, lane int) asyncCopy {
		t, _ := issue(w, lane, space.Global, to.At(w.Registers, lane))
		return t
	})
}

// emitBulkGroup emits a copy to global memory, which joins its lane's bulk group.
func emitBulkGroup(d *decode.Decoder, operands int, issue func(w *simt.Warp, lane int) asyncCopy) {
	d.Require("bulk_group")
	d.TakeCacheHint(operands)
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		for lane := range m.Lanes() {
			bulkCopies(w).add(w, lane, issue(w, lane))
		}
	})
}

func decodeBulkPrefetch(d *decode.Decoder, tensor bool) {
	d.Require("L2")
	d.TakeSpaceOf(space.Global)
	if tensor {
		takeBoxOperand(d, 0)
		d.TakeCacheHint(1)
	} else {
		d.Address(d.Operand(0), space.Global)
		d.Src(1, ptx.U32)
		d.TakeCacheHint(2)
	}
	d.EmitStep(decode.DoNothing)
}

func decodeAsyncStore(d *decode.Decoder) {
	d.Choice("weak", "cluster")
	elements := d.TakeVector()
	decodeAsyncWrite(d, copyAndPad, access.Write, d.TakeType(ptx.B32, ptx.U32, ptx.S32, ptx.F32, ptx.B64, ptx.U64, ptx.S64, ptx.F64), elements)
}

func decodeAsyncReduction(d *decode.Decoder) {
	d.Require("relaxed")
	d.Require("cluster")
	move, t := takeReducer(d, ptx.B32, ptx.U32, ptx.S32, ptx.U64)
	decodeAsyncWrite(d, move, access.Update, t, 1)
}

// decodeAsyncWrite decodes a bulk copy whose source is registers.
func decodeAsyncWrite(d *decode.Decoder, move mover, u access.Use, t ptx.Type, elements int) {
	values, size := d.SrcVector(1, t, elements), uint64(t.Size())
	emitDelivery(d, takeDelivery(d, d.TakeSpaceOf(space.Generic, space.Cluster), 2), func(w *simt.Warp, lane int, to uint64) (asyncCopy, uint64) {
		n := size * uint64(elements)
		from := make([]byte, 0, n)
		for _, r := range values {
			from = append(from, w.Row(r, ir.WarpSize*size)[uint64(lane)*size:][:size]...)
		}
		return asyncCopy{w.Bytes(lane, space.Cluster, to, n, n, u), from, move}, n
	})
}
