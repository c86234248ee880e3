//go:build !amd64

package matrix

func (s *sum) accumulateWide() bool { return false }
