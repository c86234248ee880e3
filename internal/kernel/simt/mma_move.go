package simt

import (
	"encoding/binary"

	"github.com/cuasync/cuasync/internal/kernel/matrix"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// ldmatrix, stmatrix and movmatrix move tiles of 8 by 8 16-bit elements. Four
// lanes hold a row, so the bytes of a register are its tile in row-major order.

func init() {
	define(decodeLoadMatrix, "ldmatrix")
	define(decodeStoreMatrix, "stmatrix")
	define(decodeMoveMatrix, "movmatrix")
}

const (
	tileSide     = 8
	tileRowBytes = 2 * tileSide
)

type tile = [tileSide * tileRowBytes]byte

func transposeTile(t *tile) {
	from := *t
	for i := range tileSide * tileSide {
		binary.LittleEndian.PutUint16(t[2*i:], binary.LittleEndian.Uint16(from[i%tileSide*tileRowBytes+i/tileSide*2:]))
	}
}

// storedTiles is tiles in shared memory, with a lane giving the address of each row.
type storedTiles struct {
	space      space
	address    address
	count      int
	transposed bool
}

func (d *decoder) storedTiles(i int) storedTiles {
	d.arity(2)
	d.require("m8n8")
	d.takeType(ptx.B16)
	s := storedTiles{space: d.takeSpaceOf(spaceGeneric, spaceShared), transposed: d.take("trans")}
	s.count = int(d.require("x1", "x2", "x4")[1] - '0')
	s.address = d.address(d.operand(i), s.space)
	return s
}

func (s *storedTiles) move(w *warp, tiles []byte, u use) {
	for lane := range s.count * tileSide {
		w.moveRow(lane, s.space, s.address.at(w, lane), tileRowBytes, u, tiles[lane*tileRowBytes:][:tileRowBytes])
	}
}

func (s *storedTiles) orient(tiles []byte) {
	for ; s.transposed && len(tiles) > 0; tiles = tiles[len(tile{}):] {
		transposeTile((*tile)(tiles))
	}
}

func decodeLoadMatrix(d *decoder) {
	s := d.storedTiles(1)
	result := fragmentRegisters{d.dstVector(0, ptx.B32, s.count), narrowRowBytes}
	d.emitWarpWide(func(w *warp, o *matrix.Operands) {
		o.D = sized(o.D, s.count*len(tile{}))
		s.move(w, o.D, useRead)
		s.orient(o.D)
		result.write(w, o.D)
	})
}

func decodeStoreMatrix(d *decoder) {
	s := d.storedTiles(0)
	source := fragmentRegisters{d.srcVector(1, ptx.B32, s.count), narrowRowBytes}
	d.emitWarpWide(func(w *warp, o *matrix.Operands) {
		o.D = source.read(w, o.D)
		s.orient(o.D)
		s.move(w, o.D, useWrite)
	})
}

func decodeMoveMatrix(d *decoder) {
	d.arity(2)
	d.require("m8n8")
	d.require("trans")
	d.takeType(ptx.B16)
	from, to := d.src(1, ptx.B32), d.dst(0, ptx.B32)
	d.emitWarpWide(func(w *warp, _ *matrix.Operands) {
		*w.u32(to) = *w.u32(from)
		transposeTile((*tile)(w.rowBytes(to, narrowRowBytes)))
	})
}
