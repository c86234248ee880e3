package tensorcore

import (
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/matrix"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

func init() {
	Families.Define(decodeWMMALoad, "wmma.load")
	Families.Define(decodeWMMAStore, "wmma.store")
	Families.Define(decodeWMMAProduct, "wmma.mma")
}

func decodeWMMAProduct(d *decode.Decoder) {
	types := takeElements(d, 4, 2)
	if len(types) == 2 {
		types = slices.Insert(types, 1, matrix.F16, matrix.F16)
	}
	decodeRegisterProduct(d, matrix.WMMA, false, types)
}

// storedMatrix is a matrix in memory: lines, which are its rows or its columns,
// at a stride.
type storedMatrix struct {
	*matrix.Fragment
	columnMajor bool
	space       space.Space
	address     access.Operand
	stride      ir.Reg // in elements
	lines       int
}

// takeStoredMatrix decodes the modifiers, the address in operand i, and the stride.
func takeStoredMatrix(d *decode.Decoder, role matrix.Role, i int) *storedMatrix {
	d.Arity(2, 3)
	f, err := matrix.WMMAFragment(role, takeShape(d), takeElements(d, 1)[0])
	if err != nil {
		d.Refuse("%v", err)
	}
	s := &storedMatrix{Fragment: f, columnMajor: takeColumnMajor(d), space: d.TakeSpaceOf(space.Generic, space.Global, space.Shared), lines: f.Rows}
	if s.columnMajor {
		s.lines = f.Cols
	}
	if f.Element.Bits < 8 && s.columnMajor != (role == matrix.RoleB) {
		d.Refuse("this form takes only a row-major A and a column-major B")
	}
	s.address = d.Address(d.Operand(i), s.space)
	if len(d.In.Operands) == 3 {
		s.stride = d.Src(2, ptx.U32)
	} else {
		s.stride = d.Constant(uint64(f.Rows*f.Cols/s.lines), ptx.U32)
	}
	return s
}

func (s *storedMatrix) denseBytes() int { return s.Rows * s.Cols * s.Element.Bits / 8 }

// move reads the matrix into a dense copy, or writes it from one.
func (s *storedMatrix) move(w *simt.Warp, dense []byte, u access.Use) {
	start, stride := s.address.At(w.Registers, 0), w.U32(s.stride)
	for lane := range ir.WarpSize {
		if s.address.At(w.Registers, lane) != start || stride[lane] != stride[0] {
			w.Fail(lane, driver.ErrIllegalInstruction, "wmma needs one address and stride for the warp, but this lane has %#x and %d, and lane 0 has %#x and %d",
				s.address.At(w.Registers, lane), stride[lane], start, stride[0])
		}
	}
	size, bits := len(dense)/s.lines, uint64(s.Element.Bits)
	for line := range s.lines {
		address := start + uint64(line)*uint64(stride[0])*bits/8
		moveRow(w, 0, s.space, address, max(4, bits/8), u, dense[line*size:][:size])
	}
}

func sized(room []byte, size int) []byte { return slices.Grow(room[:0], size)[:size] }

func decodeWMMALoad(d *decode.Decoder) {
	role := map[string]matrix.Role{"a": matrix.RoleA, "b": matrix.RoleB, "c": matrix.RoleAccumulator}[d.Require("a", "b", "c")]
	s := takeStoredMatrix(d, role, 1)
	result := takeFragment(0, s.Fragment, d.DstVector)
	emitWarpWide(d, func(w *simt.Warp, o *matrix.Operands) {
		o.C, o.D = sized(o.C, s.denseBytes()), sized(o.D, s.Bytes())
		s.move(w, o.C, access.Read)
		s.Load(o.D, o.C, s.columnMajor)
		result.write(w, o.D)
	})
}

func decodeWMMAStore(d *decode.Decoder) {
	d.Require("d")
	s := takeStoredMatrix(d, matrix.RoleAccumulator, 0)
	source := takeFragment(1, s.Fragment, d.SrcVector)
	emitWarpWide(d, func(w *simt.Warp, o *matrix.Operands) {
		o.C, o.D = sized(o.C, s.denseBytes()), source.read(w, o.D)
		s.Store(o.C, o.D, s.columnMajor)
		s.move(w, o.C, access.Write)
	})
}
