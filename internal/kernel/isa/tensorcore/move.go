package tensorcore

import (
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/matrix"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// ldmatrix, stmatrix and movmatrix move tiles of 8 by 8 16-bit elements. Four
// lanes hold a row, so the bytes of a register are its tile in row-major order.

func init() {
	Families.Define(decodeLoadMatrix, "ldmatrix")
	Families.Define(decodeStoreMatrix, "stmatrix")
	Families.Define(decodeMoveMatrix, "movmatrix")
}

const tileRowBytes = matrix.TileBytes / matrix.TileSide

type (
	tile    = [matrix.TileBytes]byte
	tileRow = [tileRowBytes]byte
)

// storedTiles is tiles in shared memory, with a lane giving the address of each row.
type storedTiles struct {
	access.Spec
	registers  []ir.Reg
	transposed bool
}

// takeStoredTiles decodes the modifiers, the address in operand i, and the other operand.
func takeStoredTiles(d *decode.Decoder, i int, u access.Use, vector func(int, ptx.Type, int) []ir.Reg) *storedTiles {
	d.Arity(2)
	d.Require("m8n8")
	d.TakeType(ptx.B16)
	s := &storedTiles{transposed: d.Take("trans")}
	s.Spec = access.Spec{Space: d.TakeSpaceOf(space.Generic, space.Shared), Size: tileRowBytes, Align: tileRowBytes, Use: u, Writes: u == access.Write, Site: d.NewSite()}
	s.Operand = d.Address(d.Operand(i), s.Space)
	s.registers = vector(1-i, ptx.B32, int(d.Require("x1", "x2", "x4")[1]-'0'))
	return s
}

func (s *storedTiles) locate(w *simt.Warp) (hosts *[ir.WarpSize]raw.Address, watched ir.Mask) {
	return w.Locate(&s.Spec, ir.AllLanes>>(ir.WarpSize-len(s.registers)*matrix.TileSide))
}

func (s *storedTiles) load(w *simt.Warp, _ *matrix.Operands) {
	hosts, watched := s.locate(w)
	for lane := range watched.Lanes() {
		watchRow(w, &s.Spec, lane, hosts[lane].Bytes(tileRowBytes), nil)
	}
	for i, r := range s.registers {
		t := (*tile)(w.Row(r, matrix.TileBytes))
		for row, host := range (*[matrix.TileSide]raw.Address)(hosts[i*matrix.TileSide:]) {
			*(*tileRow)(t[row*tileRowBytes:]) = *raw.At[tileRow](host)
		}
		if s.transposed {
			matrix.Transpose(t)
		}
	}
}

func (s *storedTiles) store(w *simt.Warp, _ *matrix.Operands) {
	hosts, watched := s.locate(w)
	for i, r := range s.registers {
		t := tile(w.Row(r, matrix.TileBytes))
		if s.transposed {
			matrix.Transpose(&t)
		}
		for row := range matrix.TileSide {
			lane := i*matrix.TileSide + row
			memory, dense := hosts[lane].Bytes(tileRowBytes), t[row*tileRowBytes:][:tileRowBytes]
			if watched.Has(lane) {
				watchRow(w, &s.Spec, lane, memory, dense)
			}
			copy(memory, dense)
		}
	}
}

func decodeLoadMatrix(d *decode.Decoder) {
	emitWarpWide(d, takeStoredTiles(d, 1, access.Read, d.DstVector).load)
}
func decodeStoreMatrix(d *decode.Decoder) {
	emitWarpWide(d, takeStoredTiles(d, 0, access.Write, d.SrcVector).store)
}

func decodeMoveMatrix(d *decode.Decoder) {
	d.Arity(2)
	d.Require("m8n8")
	d.Require("trans")
	d.TakeType(ptx.B16)
	from, to := d.Src(1, ptx.B32), d.Dst(0, ptx.B32)
	emitWarpWide(d, func(w *simt.Warp, _ *matrix.Operands) {
		*w.U32(to) = *w.U32(from)
		matrix.Transpose((*tile)(w.Row(to, ir.NarrowRowBytes)))
	})
}
