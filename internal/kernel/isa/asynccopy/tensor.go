package asynccopy

import (
	"encoding/binary"
	"math"
	"runtime"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

// boxAlignment is what a box's address in shared memory is a multiple of.
const boxAlignment = 128

var tensorTypes = [...]ptx.Type{
	tensormap.Uint8: ptx.U8, tensormap.Uint16: ptx.U16, tensormap.Uint32: ptx.U32, tensormap.Int32: ptx.S32,
	tensormap.Uint64: ptx.U64, tensormap.Int64: ptx.S64, tensormap.Float16: ptx.F16, tensormap.BFloat16: ptx.BF16,
	tensormap.Float32: ptx.F32, tensormap.Float32FTZ: ptx.F32, tensormap.TFloat32: ptx.F32, tensormap.TFloat32FTZ: ptx.F32,
	tensormap.Float64: ptx.F64,
}

// boxOperand is "[tensorMap, {coordinates}]".
type boxOperand struct {
	tensorMap access.Operand
	corner    []ir.Reg
}

func takeBoxOperand(d *decode.Decoder, i int) *boxOperand {
	rank := int(d.Require("1d", "2d", "3d", "4d", "5d")[0] - '0')
	d.Take("tile")
	op := *d.Operand(i)
	if op.Kind != ptx.AddressOperand || len(op.Elements) != 2 || op.Elements[1].Kind != ptx.VectorOperand || len(op.Elements[1].Elements) != rank {
		d.Refuse("operand %d must be a tensor map with %d coordinates", i+1, rank)
	}
	coordinates := op.Elements[1].Elements
	op.Elements = op.Elements[:1]
	b := &boxOperand{tensorMap: d.Address(&op, space.Generic)}
	for j := range coordinates {
		b.corner = append(b.corner, d.Source(&coordinates[j], ptx.S32))
	}
	return b
}

// box reads a lane's tensor map and coordinates.
func (o *boxOperand) box(w *simt.Warp, lane int) (b tensormap.Box) {
	address := o.tensorMap.At(w.Registers, lane)
	var err error
	switch b.TensorTiling, err = tensormap.Decode(tensorMap(w, lane, space.Generic, address, access.Read)); {
	case err != nil:
		w.Fail(lane, driver.ErrIllegalInstruction, "the tensorMap operand, %#x, is not valid: %v", address, err)
	case int(b.Rank) != len(o.corner):
		w.Fail(lane, driver.ErrIllegalInstruction, "the copy has %d coordinates, but the tensorRank of its tensor map is %d", len(o.corner), b.Rank)
	case b.Interleave != tensormap.InterleaveNone:
		w.Fail(lane, driver.ErrIllegalInstruction, "the tensor map has an interleave, which the emulator does not support")
	}
	for i, r := range o.corner {
		b.Corner[i] = int32(w.U32(r)[lane])
	}
	if start := int(b.Corner[0]) * tensormap.ElementSize(b.DataType); start%bulkAlignment != 0 && w.IsNews(check.HazardBoxAlignment) {
		w.Warn(lane, "coordinate 0 of a tensor copy is %d, so the box starts %d bytes into a row; a GPU needs a multiple of %d", b.Corner[0], start, bulkAlignment)
	}
	return b
}

// boxCopy is a box whose memory has passed its checks.
type boxCopy struct {
	tensormap.Box
	tile []byte // its shared memory
	base uint32 // the tile's shared address, on which the swizzle depends
	rows []boxRow
}

type boxRow struct {
	Shared, Start, End uint32 // as in a [tensormap.Row]
	global             []byte
}

// checkBox resolves a box at a cluster address.
func checkBox(w *simt.Warp, lane int, b tensormap.Box, address uint64, sharedUse, globalUse access.Use) *boxCopy {
	_, base := w.SharedOwner(lane, address)
	c := &boxCopy{Box: b, base: uint32(base), tile: w.Bytes(lane, space.Cluster, address, b.SharedBytes(), boxAlignment, sharedUse)}
	c.rows = make([]boxRow, 0, b.Bytes()/uint64(b.RowBytes()))
	for row := range b.Rows() {
		c.rows = c.rows[:len(c.rows)+1]
		r := &c.rows[len(c.rows)-1]
		r.Shared, r.Start, r.End = row.Shared, row.Start, row.End
		r.global = w.Bytes(lane, space.Global, row.Global, uint64(row.End-row.Start), 1, globalUse)
	}
	return c
}

type boxChunk = [tensormap.ChunkBytes]byte

// chunk finds the chunk that would lie at an offset in the tile but for the swizzle.
func (c *boxCopy) chunk(offset uint32) *boxChunk {
	return (*boxChunk)(c.tile[tensormap.Swizzle(c.Swizzle, c.base+offset)-c.base:])
}

func (c *boxCopy) load(_, _ []byte) {
	var room [tensormap.MaxRowBytes]byte
	line, rounds := room[:c.RowBytes()], c.DataType == tensormap.TFloat32 || c.DataType == tensormap.TFloat32FTZ
	c.prefetch()
	for _, row := range c.rows {
		from := row.global
		if len(from) < len(line) || rounds {
			c.fill(line)
			copy(line[row.Start:], from)
			if from = line; rounds {
				roundToTF32(line[row.Start:row.End])
			}
		}
		if c.Swizzle == tensormap.SwizzleNone {
			copy(c.tile[row.Shared:], from)
			continue
		}
		// A swizzled row lies within one span, so all its chunks have the same bits flipped.
		first := tensormap.Swizzle(c.Swizzle, c.base+row.Shared) - c.base
		for i, tile := 0, c.tile; i < len(from); i += tensormap.ChunkBytes {
			at := int(first) ^ i
			*(*boxChunk)(tile[at : at+tensormap.ChunkBytes]) = boxChunk(from[i : i+tensormap.ChunkBytes])
		}
	}
}

// prefetch touches both ends of every row in a short loop, so that their cache misses overlap.
func (c *boxCopy) prefetch() {
	var sum byte
	for i := range c.rows {
		if row := c.rows[i].global; len(row) > 0 {
			sum += row[0] + row[len(row)-1]
		}
	}
	runtime.KeepAlive(sum)
}

func (c *boxCopy) fill(line []byte) {
	clear(line)
	for i := 0; c.OutOfBoundsFill == tensormap.FillNaN && i < len(line); i += 2 {
		binary.LittleEndian.PutUint16(line[i:], isa.OutOfBoundsNaN)
	}
}

func roundToTF32(values []byte) {
	for ; len(values) > 0; values = values[4:] {
		x := math.Float32frombits(binary.LittleEndian.Uint32(values))
		binary.LittleEndian.PutUint32(values, uint32(fp.TF32.Encode(float64(x), fp.NearestEven)))
	}
}

func (c *boxCopy) store(move mover) {
	line := make([]byte, c.RowBytes())
	for _, row := range c.rows {
		for i := 0; i < len(line); i += tensormap.ChunkBytes {
			*(*boxChunk)(line[i:]) = *c.chunk(row.Shared + uint32(i))
		}
		move(row.global, line[row.Start:row.End])
	}
}

// decodeTensorCopy decodes cp.async.bulk.tensor and cp.reduce.async.bulk.tensor.
func decodeTensorCopy(d *decode.Decoder) {
	toSpace := d.TakeSpaceOf(space.Global, space.Shared, space.Cluster)
	if toSpace == space.Global {
		decodeTensorStore(d)
		return
	}
	d.TakeSpaceOf(space.Global)
	from := takeBoxOperand(d, 1)
	emitDelivery(d, takeDelivery(d, toSpace, 2), func(w *simt.Warp, lane int, to uint64) (asyncCopy, uint64) {
		c := checkBox(w, lane, from.box(w, lane), to, access.Write, access.Read)
		return asyncCopy{move: c.load}, c.Bytes()
	})
}

func decodeTensorStore(d *decode.Decoder) {
	to, from := takeBoxOperand(d, 0), d.Address(d.Operand(1), d.TakeSpaceOf(space.Shared))
	operation := ""
	if d.Take("reduce") {
		operation = d.Require(reductions...)
	}
	emitBulkGroup(d, 2, func(w *simt.Warp, lane int) asyncCopy {
		b := to.box(w, lane)
		for i, coordinate := range b.Corner {
			if coordinate < 0 {
				w.Fail(lane, driver.ErrIllegalInstruction, "coordinate %d of a tensor store is %d, and must not be negative", i, coordinate)
			}
		}
		move, use := mover(copyAndPad), access.Write
		if operation != "" {
			move, use = tensorReducer(w, lane, operation, tensorTypes[b.DataType]), access.Update
		}
		c := checkBox(w, lane, b, from.At(w.Registers, lane), access.Read, use)
		return asyncCopy{from: c.tile, move: func(_, _ []byte) { c.store(move) }}
	})
}

func tensorReducer(w *simt.Warp, lane int, operation string, t ptx.Type) mover {
	operand := t
	if operation == "and" || operation == "or" || operation == "xor" {
		operand = map[ptx.Type]ptx.Type{ptx.U32: ptx.B32, ptx.S32: ptx.B32, ptx.U64: ptx.B64, ptx.S64: ptx.B64}[t]
	}
	move := reducer(operation, operand)
	if move == nil {
		w.Fail(lane, driver.ErrIllegalInstruction, "there is no .%s for a tensor map whose tensorDataType is %v", operation, t)
	}
	return move
}
