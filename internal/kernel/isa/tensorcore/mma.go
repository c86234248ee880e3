package tensorcore

import (
	"bytes"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/matrix"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// This file has mma, and what the three generations of it share.

func init() { Families.Define(decodeMMA, "mma") }

// fragmentRegisters are the registers that hold a matrix fragment.
type fragmentRegisters struct {
	regs     []ir.Reg
	rowBytes uint64
}

// takeFragment decodes operand i with a decoder's SrcVector or DstVector.
func takeFragment(i int, f *matrix.Fragment, vector func(int, ptx.Type, int) []ir.Reg) fragmentRegisters {
	t := ptx.B32
	if f.Element == matrix.F64 {
		t = ptx.B64
	}
	return fragmentRegisters{vector(i, t, f.Registers()), uint64(ir.RowBytes(t))}
}

// offsets says where the registers are in the register file.
func (f fragmentRegisters) offsets() (offsets []uint32) {
	for _, r := range f.regs {
		offsets = append(offsets, uint32(r))
	}
	return offsets
}

// read reuses room to return the fragment's bytes.
func (f fragmentRegisters) read(w *simt.Warp, room []byte) []byte {
	room = room[:0]
	for _, r := range f.regs {
		room = append(room, w.Row(r, f.rowBytes)...)
	}
	return room
}

func (f fragmentRegisters) write(w *simt.Warp, bytes []byte) {
	for _, r := range f.regs {
		bytes = bytes[copy(w.Row(r, f.rowBytes), bytes):]
	}
}

// emitWarpWide emits a step that all 32 lanes take together.
func emitWarpWide(d *decode.Decoder, exec func(w *simt.Warp, o *matrix.Operands)) {
	d.Require("sync")
	d.Take("aligned") // implied before PTX 6.3
	opcode := d.In.Opcode
	d.EmitStep(simt.Aligned(func(w *simt.Warp, m ir.Mask) {
		if m != ir.AllLanes {
			w.Fail(m.First(), driver.ErrIllegalInstruction, "%s needs all 32 lanes of the warp, but only lanes %#08x execute it", opcode, uint32(m))
		}
		exec(w, &w.Scratch().Matrices)
	}))
}

// moveRow copies between a row of a matrix in memory and a dense copy, for an access
// that a whole warp makes. Only other warps can race with it. Tiles may have unused
// parts, so it may read unwritten memory.
func moveRow(w *simt.Warp, lane int, s space.Space, address, align uint64, u access.Use, dense []byte) {
	size := uint64(len(dense))
	memory := w.Bytes(lane, s, address, size, align, u)
	if s, _ = space.Resolve(s, address); s == space.Shared && w.Block().Races != nil {
		watchRow(w, &access.Spec{Space: s, Size: size, Use: u, Writes: u == access.Write}, lane, memory, dense)
	}
	if u == access.Write {
		copy(memory, dense)
	} else {
		copy(dense, memory)
	}
}

// watchRow tells the race detector that a row is about to be moved.
func watchRow(w *simt.Warp, a *access.Spec, lane int, memory, dense []byte) {
	w.OrderLanes()
	w.CheckRace(a, lane, raw.AddressOf(memory), a.Writes && bytes.Equal(memory, dense))
	w.OrderLanes()
}

func takeShape(d *decode.Decoder) matrix.Shape {
	for _, modifier := range d.Modifiers() {
		if shape, ok := matrix.ParseShape(modifier); ok {
			d.Take(modifier)
			return shape
		}
	}
	d.Refuse("the shape is missing")
	return matrix.Shape{}
}

// takeElements consumes the element types in order. Their number must be one of counts.
func takeElements(d *decode.Decoder, counts ...int) (elements []*matrix.Element) {
	for _, modifier := range slices.Clone(d.Modifiers()) {
		if i := slices.IndexFunc(matrix.Elements, func(e *matrix.Element) bool { return e.Name == modifier }); i >= 0 {
			d.Take(modifier)
			elements = append(elements, matrix.Elements[i])
		}
	}
	if !slices.Contains(counts, len(elements)) {
		d.Refuse("it takes %d supported element types, not %d", counts[0], len(elements))
	}
	return elements
}

// takeColumnMajor consumes the next .row or .col.
func takeColumnMajor(d *decode.Decoder) bool {
	i := slices.IndexFunc(d.Modifiers(), func(m string) bool { return m == "row" || m == "col" })
	if i < 0 {
		d.Refuse("a .row or .col is missing")
	}
	return d.Require(d.Modifiers()[i]) == "col"
}

// takeProduct consumes the modifiers that only some element types have.
func takeProduct(d *decode.Decoder, f matrix.Form) *matrix.Product {
	f.Saturate = d.Take("satfinite")
	switch f.A {
	case matrix.B1:
		f.Xor = f.Instruction != matrix.WGMMA && d.Take("xor")
		if !f.Xor {
			d.Require("and")
		}
		d.Require("popc")
	case matrix.F64:
		f.Rounding = [...]fp.Rounding{fp.NearestEven, fp.NearestEven, fp.TowardZero, fp.Down, fp.Up}[1+d.Choice("rn", "rz", "rm", "rp")]
	}
	p, err := matrix.NewProduct(f)
	if err != nil {
		d.Refuse("%v", err)
	}
	return p
}

// sparsity is the metadata and selector operands. The zero value is dense.
type sparsity struct {
	metadata fragmentRegisters
	selector int
}

func takeSparsity(d *decode.Decoder, i int, p *matrix.Product) sparsity {
	selector := d.Immediate(i + 1)
	if selector >= uint64(p.Selectors) {
		d.Refuse("the sparsity selector is %d, and must be below %d in this shape", selector, p.Selectors)
	}
	return sparsity{fragmentRegisters{[]ir.Reg{d.Src(i, ptx.B32)}, ir.NarrowRowBytes}, int(selector)}
}

// multiply runs a product whose A, B and C are in o.
func multiply(w *simt.Warp, p *matrix.Product, o *matrix.Operands, s sparsity, result fragmentRegisters) {
	o.Metadata, o.Selector = s.metadata.read(w, o.Metadata), s.selector
	if err := p.Run(o); err != nil {
		w.Fail(0, driver.ErrIllegalInstruction, "%v", err)
	}
	result.write(w, o.D)
}

func decodeMMA(d *decode.Decoder) {
	decodeRegisterProduct(d, matrix.MMA, d.Choice("sp", "sp::ordered_metadata") >= 0, takeElements(d, 4))
}

// decodeRegisterProduct decodes "d, a, b, c", whose types are in that order too.
func decodeRegisterProduct(d *decode.Decoder, instruction matrix.Instruction, sparse bool, types []*matrix.Element) {
	p := takeProduct(d, matrix.Form{
		Instruction: instruction, Shape: takeShape(d), Sparse: sparse,
		D: types[0], A: types[1], B: types[2], C: types[3],
		ColumnA: takeColumnMajor(d), RowB: !takeColumnMajor(d),
	})
	var s sparsity
	if sparse {
		d.Arity(6)
		s = takeSparsity(d, 4, p)
	} else {
		d.Arity(4)
	}
	a, b, c := takeFragment(1, p.A, d.SrcVector), takeFragment(2, p.B, d.SrcVector), takeFragment(3, p.C, d.SrcVector)
	result := takeFragment(0, p.D, d.DstVector)
	tiled := p.Tiled(matrix.Registers{A: a.offsets(), B: b.offsets(), C: c.offsets(), D: result.offsets()})
	emitWarpWide(d, func(w *simt.Warp, o *matrix.Operands) {
		if file := w.RegisterFile(); tiled != nil {
			tiled.Run(o, file, file, file, true)
			return
		}
		o.A, o.B, o.C = a.read(w, o.A), b.read(w, o.B), c.read(w, o.C)
		multiply(w, p, o, s, result)
	})
}
