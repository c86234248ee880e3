package tensorcore

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/matrix"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

// Each warp of a warpgroup computes its own rows of a wgmma as soon as it issues
// it, which leaves the fences and groups with nothing to do.

func init() {
	Families.Define(decodeWGMMA, "wgmma.mma_async")
	Families.Define(func(d *decode.Decoder) { emitWarpgroupStep(d, 0, decode.DoNothing) }, "wgmma.fence", "wgmma.commit_group")
	Families.Define(func(d *decode.Decoder) { emitWarpgroupStep(d, 1, (*simt.Warp).WaitForWarpgroup) }, "wgmma.wait_group")
	Families.Define(decodeSetMaxRegisters, "setmaxnreg")
}

func emitWarpgroupStep(d *decode.Decoder, immediates int, exec simt.Exec) {
	d.Arity(immediates)
	for i := range immediates {
		d.Immediate(i)
	}
	d.Require("sync")
	d.Require("aligned")
	d.EmitStep(simt.Aligned(exec))
}

func decodeSetMaxRegisters(d *decode.Decoder) {
	d.Require("inc", "dec")
	d.TakeType(ptx.U32)
	if n := d.Immediate(0); n < 24 || n > 256 || n%8 != 0 {
		d.Refuse("the register count is %d, and must be a multiple of 8 from 24 to 256", n)
	}
	emitWarpgroupStep(d, 1, decode.DoNothing)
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

// takeSharedMatrix decodes operand i as a multiplicand with so many rows along M or N.
func takeSharedMatrix(d *decode.Decoder, name string, i int, f *matrix.Fragment, rows int, transposed bool) *sharedMatrix {
	s := &sharedMatrix{name: name, descriptor: d.Src(i, ptx.B64), transposed: transposed, lines: uint32(rows)}
	if transposed {
		s.lines = uint32(f.Rows * f.Cols / rows)
	}
	s.chunks = uint32(f.Bytes()) / s.lines / tensormap.ChunkBytes
	return s
}

// read reuses room to return the warp's part, without its swizzle.
func (s *sharedMatrix) read(w *simt.Warp, room []byte) []byte {
	bits, shared := w.U64(s.descriptor)[0], w.Block().Shared
	descriptor := matrix.ParseDescriptor(bits, s.transposed)
	quarter := uint32(w.Index() % simt.WarpgroupWarps)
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
func wgmmaForm(d *decode.Decoder) (f matrix.Form, scaleD int) {
	types := takeElements(d, 3)
	f = matrix.Form{
		Instruction: matrix.WGMMA, Shape: takeShape(d), Sparse: d.Take("sp"),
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

func decodeWGMMA(d *decode.Decoder) {
	f, scaleD := wgmmaForm(d)
	p := takeProduct(d, f)
	var s sparsity
	if f.Sparse {
		s = takeSparsity(d, 3, p)
	}
	readA, registersOfA := wgmmaA(d, f, p)
	b := takeSharedMatrix(d, "B", 2, p.B, f.N, f.RowB)
	accumulate := d.Src(scaleD, ptx.Pred)
	c := takeFragment(0, p.C, d.SrcVector)
	result := takeFragment(0, p.D, d.DstVector)
	tiled := p.Tiled(matrix.Registers{A: registersOfA, C: c.offsets(), D: result.offsets()})
	emitWarpWide(d, func(w *simt.Warp, o *matrix.Operands) {
		if warps, _ := w.Block().Warps(); w.Index()|(simt.WarpgroupWarps-1) >= warps {
			w.Fail(0, driver.ErrIllegalInstruction, "wgmma needs a whole warpgroup of 128 threads, but the block has only %d warps", warps)
		}
		o.A, o.B = readA(w, o.A), b.read(w, o.B)
		if file, a := w.RegisterFile(), o.A; tiled != nil {
			if !f.SharedA {
				a = file
			}
			tiled.Run(o, file, a, o.B, w.Pred(accumulate).Has(0))
			return
		}
		if o.C = c.read(w, o.C); !w.Pred(accumulate).Has(0) {
			clear(o.C)
		}
		multiply(w, p, o, s, result)
	})
}

// wgmmaA returns what reads a warp's rows of A, and their registers if they have any.
func wgmmaA(d *decode.Decoder, f matrix.Form, p *matrix.Product) (read func(w *simt.Warp, room []byte) []byte, registers []uint32) {
	if !f.SharedA {
		a := takeFragment(1, p.A, d.SrcVector)
		return a.read, a.offsets()
	}
	a := takeSharedMatrix(d, "A", 1, p.A, matrix.WarpRows, f.ColumnA)
	if f.ColumnA {
		a.warpChunks = a.chunks
	} else {
		a.warpLines = a.lines
	}
	return a.read, nil
}
