package suite

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cuasync/cuasync/cuda"
)

var rowBehaviours = []Behaviour{
	{"RowsBetweenAllKinds", rowsBetweenAllKinds},
	{"RowsMatchAModel", rowsMatchAModel},
	{"RowsInAGraphAndSideBySide", rowsInAGraphAndSideBySide},
	{"WrongRows", wrongRows},
}

func rowsBetweenAllKinds(r *rig) {
	for _, from := range allocators {
		for _, to := range allocators {
			src, dst := try(from(r.s, 12)).must(r), try(to(r.s, 6)).must(r)
			r.ok(src.Write(r.s, counting[uint32](12)))
			r.ok(dst.Fill(r.s, 99))
			r.ok(dst.Slice(1, 6).CopyRowsFrom(r.s, src.Slice(5, 12), cuda.Rows{Count: 2, Length: 2, DstStride: 3, SrcStride: 4}))
			expect(r, r.s, dst, 99, 5, 6, 99, 9, 10)
		}
	}
}

// Random rectangles of one buffer are copied, or refused exactly if they share an element.
func rowsMatchAModel(r *rig) {
	const n = 96
	random, model := rand.New(rand.NewPCG(1, 2)), counting[uint32](n)
	b := upload(r, model...)
	for range 200 {
		rows := cuda.Rows{Count: 1 + random.IntN(5), Length: 1 + random.IntN(4)}
		place := func(stride *int) (elements []int) {
			*stride = rows.Length + random.IntN(12)
			start := random.IntN(n - (rows.Count-1)**stride - rows.Length + 1)
			for i := range rows.Count * rows.Length {
				elements = append(elements, start+i/rows.Length**stride+i%rows.Length)
			}
			return elements
		}
		dst, src := place(&rows.DstStride), place(&rows.SrcStride)
		err := b.Slice(dst[0], n).CopyRowsFrom(r.s, b.Slice(src[0], n), rows)
		if slices.ContainsFunc(dst, func(i int) bool { return slices.Contains(src, i) }) {
			r.fails(err, cuda.ErrInvalidValue, "overlap")
			continue
		}
		r.ok(err)
		for i := range dst {
			model[dst[i]] = model[src[i]]
		}
		expect(r, r.s, b, model...)
	}
}

// The two halves of a matrix interleave, and filling them from two streams is no race.
func rowsInAGraphAndSideBySide(r *rig) {
	matrix, left, right := upload(r, make([]uint32, 8)...), upload[uint32](r, 1, 2, 3, 4), upload[uint32](r, 5, 6, 7, 8)
	half, other := cuda.Rows{Count: 2, Length: 2, DstStride: 4}, r.device.NewStream()
	graph := try(r.s.Capture(func(s *cuda.Stream) error { return matrix.CopyRowsFrom(s, left, half) })).must(r)
	r.ok(left.Free())
	r.ok(r.s.LaunchGraph(graph))
	r.ok(matrix.Slice(2, 8).CopyRowsFrom(other, right, half))
	r.ok(r.s.After(other.Record()))
	expect(r, r.s, matrix, 1, 2, 5, 6, 3, 4, 7, 8)
}

func wrongRows(r *rig) {
	dst, src := upload(r, make([]uint32, 6)...), upload(r, counting[uint32](8)...)
	for rows, mention := range map[cuda.Rows]string{
		{Count: -1, Length: 2}:                              "-1 rows",
		{Count: 2, Length: 4}:                               "destination's 6",
		{Count: 1, Length: 7}:                               "destination's 6",
		{Count: 2, Length: 2, SrcStride: 7}:                 "source's 8",
		{Count: 2, Length: 2, SrcStride: 1}:                 "less than",
		{Count: 2, Length: 2, DstStride: -3}:                "less than",
		{Count: 5, Length: 1, DstStride: math.MaxInt/2 + 1}: "do not fit",
	} {
		r.fails(dst.CopyRowsFrom(r.s, src, rows), cuda.ErrInvalidValue, mention)
	}
	r.ok(dst.CopyRowsFrom(r.s, src, cuda.Rows{Length: 100}))
	r.ok(dst.CopyRowsFrom(r.s, src, cuda.Rows{Count: 1, Length: 3, SrcStride: math.MaxInt}))
	r.ok(src.Free())
	r.fails(dst.CopyRowsFrom(r.s, src, cuda.Rows{Count: 1, Length: 1}), cuda.ErrFreed)
	expect(r, r.s, dst, 0, 1, 2, 0, 0, 0)
}
