package tensormap

import (
	"iter"

	"github.com/cuasync/cuasync/internal/driver"
)

// A Box is the part of a tensor, not an interleaved one, that one copy moves.
type Box struct {
	driver.TensorTiling
	Corner [MaxRank]int32
}

// A Row is one run of a box along the innermost dimension.
type Row struct {
	// Shared is the row's offset in shared memory, before swizzling.
	Shared uint32
	// Bytes Start to End of the row lie inside the tensor, from address Global on.
	Start, End uint32
	Global     uint64
}

// RowBytes is the length of each row.
func (b *Box) RowBytes() uint32 { return b.Box[0] * uint32(ElementSize(b.DataType)) }

// Bytes is how much the copy moves, counting what lies outside the tensor.
func (b *Box) Bytes() uint64 { return b.rows() * uint64(b.RowBytes()) }

// SharedBytes is how much shared memory the box spans.
func (b *Box) SharedBytes() uint64 { return b.rows() * uint64(b.pitch()) }

// pitch is the distance between rows in shared memory: a row that is shorter
// than the swizzle's span still takes all of it.
func (b *Box) pitch() uint32 { return max(b.RowBytes(), SwizzleSpan(b.Swizzle)) }

func (b *Box) count(dim uint32) uint64 { return uint64((b.Box[dim] + b.Steps[dim] - 1) / b.Steps[dim]) }

func (b *Box) rows() uint64 {
	rows := uint64(1)
	for dim := uint32(1); dim < b.Rank; dim++ {
		rows *= b.count(dim)
	}
	return rows
}

// Rows yields the rows in the order of shared memory.
func (b *Box) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		size, corner, side := int64(ElementSize(b.DataType)), int64(b.Corner[0]), int64(b.Box[0])
		start := min(max(-corner, 0), side)
		end := min(max(int64(b.Dims[0])-corner, start), side)
		for i := range b.rows() {
			row := Row{Shared: uint32(i) * b.pitch()}
			if offset, inside := b.rowOffset(i); inside {
				row.Start, row.End = uint32(start*size), uint32(end*size)
				row.Global = uint64(b.Base) + offset + uint64((corner+start)*size)
			}
			if !yield(row) {
				return
			}
		}
	}
}

// rowOffset is how far the outer coordinates of a row move from the base.
func (b *Box) rowOffset(row uint64) (offset uint64, inside bool) {
	for dim := uint32(1); dim < b.Rank; dim++ {
		coordinate := int64(b.Corner[dim]) + int64(row%b.count(dim))*int64(b.Steps[dim])
		if coordinate < 0 || uint64(coordinate) >= b.Dims[dim] {
			return 0, false
		}
		offset += uint64(coordinate) * b.Strides[dim-1]
		row /= b.count(dim)
	}
	return offset, true
}
