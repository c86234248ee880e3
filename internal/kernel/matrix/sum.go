package matrix

import (
	"math"

	"github.com/cuasync/cuasync/internal/kernel/fp"
)

// A sum is the multiply-accumulate behind every instruction. For each row i of
// d, and each j below k in turn, it adds a[i][j] times row rows[i*rowsStep+j] of
// b. The matrices are row-major, and n is a multiple of 8.
type sum struct {
	d, a, b           []float64
	rows              []int32
	rowsStep, m, n, k int
}

func (s *sum) accumulate(rounding fp.Rounding) {
	if rounding != fp.NearestEven || !hasVectors {
		s.accumulatePortably(rounding)
		return
	}
	for i := range s.m {
		accumulateRow(s.d[i*s.n:][:s.n], s.a[i*s.k:][:s.k], &s.b[0], &s.rows[i*s.rowsStep])
	}
}

func (s *sum) accumulatePortably(rounding fp.Rounding) {
	for i := range s.m {
		d := s.d[i*s.n:][:s.n]
		for j, a := range s.a[i*s.k:][:s.k] {
			for col, b := range s.b[int(s.rows[i*s.rowsStep+j])*s.n:][:len(d)] {
				if rounding == fp.NearestEven {
					d[col] = math.FMA(a, b, d[col])
				} else {
					d[col] = math.Float64frombits(fp.F64.FMA(a, b, d[col], rounding))
				}
			}
		}
	}
}
