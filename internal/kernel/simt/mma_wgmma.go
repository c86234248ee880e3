package simt

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/matrix"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/space"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

// Each warp of a warpgroup computes its own rows of a wgmma as soon as it issues
// it, which leaves the fences and groups with nothing to do.

func init() {
	define(decodeWGMMA, "wgmma.mma_async")
	define(func(d *decoder) { d.emitWarpgroupStep(0, doNothing) }, "wgmma.fence", "wgmma.commit_group")
	define(func(d *decoder) { d.emitWarpgroupStep(1, (*warp).waitForWarpgroup) }, "wgmma.wait_group")
	define(decodeSetMaxRegisters, "setmaxnreg")
}

const warpgroupWarps = 4

func (d *decoder) emitWarpgroupStep(immediates int, exec execFunc) {
	d.Arity(immediates)
	for i := range immediates {
		d.Immediate(i)
	}
	d.Require("sync")
	d.Require("aligned")
	d.emitAligned(exec)
}

func doNothing(*warp, ir.Mask) {}

// waitForWarpgroup keeps a warpgroup in step, as its shared products do on a GPU.
// Its warps leave a wgmma.wait_group once all have reached it, in order, and each
// gives way at its next loop. Otherwise one could run to its end, and reuse shared
// memory, before another had read its operands.
func (w *warp) waitForWarpgroup(m ir.Mask) {
	t, first := ensure(&w.tensor), w.index&^(warpgroupWarps-1)
	t.groupWaitsReached = t.groupWaitsLeft + 1
	for _, peer := range w.block.warps[first:min(first+warpgroupWarps, len(w.block.warps))] {
		progress := ensure(&peer.tensor).groupWaitsReached
		if peer.index < w.index {
			progress = peer.tensor.groupWaitsLeft
		}
		if peer.live != 0 && progress < t.groupWaitsReached {
			if w.stallForAWhile(m, whyAtGroupWait) == 0 {
				return
			}
			break
		}
	}
	t.groupWaitsLeft++
	w.fuel = min(w.fuel, 1)
}

func whyAtGroupWait(*warp, int) string {
	return "waits at wgmma.wait_group for the rest of its warpgroup"
}

func decodeSetMaxRegisters(d *decoder) {
	d.Require("inc", "dec")
	d.TakeType(ptx.U32)
	if n := d.Immediate(0); n < 24 || n > 256 || n%8 != 0 {
		d.Refuse("the register count is %d, and must be a multiple of 8 from 24 to 256", n)
	}
	d.emitWarpgroupStep(1, doNothing)
}

// sharedMatrix is a multiplicand that a descriptor points at.
type sharedMatrix struct {
	name       string
	descriptor ir.Reg
	transposed bool
	// The part that one warp reads, and how far the next warp's part is.
	lines, chunks         uint32
	warpLines, warpChunks uint32
}

// sharedMatrix decodes operand i as a multiplicand with so many rows along M or N.
func (d *decoder) sharedMatrix(name string, i int, f *matrix.Fragment, rows int, transposed bool) *sharedMatrix {
	s := &sharedMatrix{name: name, descriptor: d.Src(i, ptx.B64), transposed: transposed, lines: uint32(rows)}
	if transposed {
		s.lines = uint32(f.Rows * f.Cols / rows)
	}
	s.chunks = uint32(f.Bytes()) / s.lines / tensormap.ChunkBytes
	return s
}

// read reuses room to return the warp's part, without its swizzle.
func (s *sharedMatrix) read(w *warp, room []byte) []byte {
	bits, shared := w.U64(s.descriptor)[0], w.block.Shared
	descriptor := matrix.ParseDescriptor(bits, s.transposed)
	quarter := uint32(w.index % warpgroupWarps)
	part := matrix.Part{FirstLine: quarter * s.warpLines, Lines: s.lines, FirstChunk: quarter * s.warpChunks, Chunks: s.chunks}
	room = sized(room, part.Bytes())
	if address, ok := descriptor.Gather(room, shared, space.SharedStart, part); !ok {
		w.Fail(0, driver.ErrIllegalAddress, "the matrix descriptor of %s, %#016x, leads to shared address %#x, outside the block's %#x to %#x",
			s.name, bits, address, space.SharedStart, len(shared))
	}
	return room
}

// wgmmaForm decodes the modifiers and the trailing constants, and returns the
// position of the scale-d operand too.
func (d *decoder) wgmmaForm() (f matrix.Form, scaleD int) {
	types := d.takeElements(3)
	f = matrix.Form{
		Instruction: matrix.WGMMA, Shape: d.takeShape(), Sparse: d.Take("sp"),
		D: types[0], C: types[0], A: types[1], B: types[2], SharedA: d.Operand(1).Kind != ptx.VectorOperand,
	}
	scaleD = 3
	if f.Sparse {
		scaleD = 5
	}
	last := scaleD
	flag := func(name string, no, yes int64) bool {
		last++
		value := int64(d.Immediate(last))
		if value != no && value != yes {
			d.Refuse("%s is %d, and must be %d or %d", name, value, no, yes)
		}
		return value == yes
	}
	if f.D != matrix.S32 {
		f.Negate = flag("imm-scale-a", 1, -1) != flag("imm-scale-b", 1, -1)
	}
	if f.A.Bits == 16 {
		f.ColumnA = f.SharedA && flag("imm-trans-a", 0, 1)
		f.RowB = flag("imm-trans-b", 0, 1)
	}
	d.Arity(last + 1)
	return f, scaleD
}

func decodeWGMMA(d *decoder) {
	f, scaleD := d.wgmmaForm()
	p := d.product(f)
	var s sparsity
	if f.Sparse {
		s = d.sparsity(3, p)
	}
	readA, registersOfA := d.wgmmaA(f, p)
	b := d.sharedMatrix("B", 2, p.B, f.N, f.RowB)
	accumulate := d.Src(scaleD, ptx.Pred)
	c := d.fragment(0, p.C, d.SrcVector)
	result := d.fragment(0, p.D, d.DstVector)
	tiled := p.Tiled(matrix.Registers{A: registersOfA, C: c.offsets(), D: result.offsets()})
	d.emitWarpWide(func(w *warp, o *matrix.Operands) {
		if w.index|(warpgroupWarps-1) >= len(w.block.warps) {
			w.Fail(0, driver.ErrIllegalInstruction, "wgmma needs a whole warpgroup of 128 threads, but the block has only %d warps", len(w.block.warps))
		}
		o.A, o.B = readA(w, o.A), b.read(w, o.B)
		if file, a := w.registerFile(), o.A; tiled != nil {
			if !f.SharedA {
				a = file
			}
			tiled.Run(o, file, a, o.B, w.Pred(accumulate).Has(0))
			return
		}
		if o.C = c.read(w, o.C); !w.Pred(accumulate).Has(0) {
			clear(o.C)
		}
		w.multiply(p, o, s, result)
	})
}

// wgmmaA returns what reads a warp's rows of A, and their registers if they have any.
func (d *decoder) wgmmaA(f matrix.Form, p *matrix.Product) (read func(w *warp, room []byte) []byte, registers []uint32) {
	if !f.SharedA {
		a := d.fragment(1, p.A, d.SrcVector)
		return a.read, a.offsets()
	}
	a := d.sharedMatrix("A", 1, p.A, matrix.WarpRows, f.ColumnA)
	if f.ColumnA {
		a.warpChunks = a.chunks
	} else {
		a.warpLines = a.lines
	}
	return a.read, nil
}
