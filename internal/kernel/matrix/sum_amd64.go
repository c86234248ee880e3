package matrix

import "golang.org/x/sys/cpu"

// accumulateWide gives the results of accumulatePortably with vector
// instructions, if the CPU has them.
func (s *sum) accumulateWide() bool {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return false
	}
	for i := range s.m {
		accumulateRow(s.d[i*s.n:][:s.n], s.a[i*s.k:][:s.k], &s.b[0], &s.rows[i*s.rowsStep])
	}
	return true
}

//go:noescape
func accumulateRow(d, a []float64, b *float64, rows *int32)
