//go:build !linux

package trace

func prefault([]byte) {}
