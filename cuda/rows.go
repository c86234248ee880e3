package cuda

import "github.com/cuasync/cuasync/internal/driver"

// Rows is the shape of a two-dimensional copy, in elements.
type Rows struct {
	// Count is the number of rows, and Length the number of elements in each.
	Count, Length int
	// DstStride and SrcStride are the distances from the start of one row to that of the
	// next, which CUDA calls pitches. Zero stands for Length.
	DstStride, SrcStride int
}

// CopyRowsFrom queues a copy of a rectangle from one matrix to another, as one
// operation. The first row starts at each buffer's first element, so use [Buffer.Slice]
// to start elsewhere. The two may be parts of one matrix if they share no element.
// Otherwise it is like [Buffer.CopyFrom].
func (b Buffer[T]) CopyRowsFrom(s *Stream, src Buffer[T], r Rows) error {
	if r.Count < 0 || r.Length < 0 {
		return invalid("cannot copy %d rows of %d elements", r.Count, r.Length)
	}
	if r.Count == 0 || r.Length == 0 {
		return b.Slice(0, 0).CopyFrom(s, src.Slice(0, 0))
	}
	dstPitch, err := b.pitch("destination", r, r.DstStride)
	if err != nil {
		return err
	}
	srcPitch, err := src.pitch("source", r, r.SrcStride)
	if err != nil {
		return err
	}
	rows := driver.Rows{
		Dst: b.address, DstPitch: dstPitch, Src: src.address, SrcPitch: srcPitch,
		Bytes: uint64(r.Length * sizeOf[T]()), Count: uint64(r.Count),
	}
	return s.use(func() error {
		if overlaps(&rows) {
			return errOverlap
		}
		return s.inner.CopyRows(rows)
	}, b.owner, src.owner)
}

// pitch checks that the rows lie within b, and returns their stride in bytes.
func (b Buffer[T]) pitch(side string, r Rows, stride int) (uint64, error) {
	if stride == 0 || r.Count == 1 && stride > r.Length {
		stride = r.Length
	}
	switch {
	case stride < r.Length:
		return 0, invalid("the %s's stride, %d, is less than a row's %d elements", side, stride, r.Length)
	case r.Length > b.length || r.Count-1 > (b.length-r.Length)/stride:
		return 0, invalid("%d rows of %d elements, %d apart, do not fit in the %s's %d", r.Count, r.Length, stride, side, b.length)
	}
	return uint64(stride * sizeOf[T]()), nil
}

var errOverlap = invalid("the source and the destination of a copy overlap")

// overlaps walks up the rows of both sides together, if their ranges meet at all.
func overlaps(r *driver.Rows) bool {
	bytes := driver.Ptr(r.Bytes)
	lastDst, lastSrc := r.At(r.Count - 1)
	for dst, src := r.Dst, r.Src; dst < lastSrc+bytes && src < lastDst+bytes && dst <= lastDst && src <= lastSrc; {
		switch {
		case dst+bytes <= src:
			dst += driver.Ptr(r.DstPitch)
		case src+bytes <= dst:
			src += driver.Ptr(r.SrcPitch)
		default:
			return true
		}
	}
	return false
}
