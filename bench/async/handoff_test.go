package main

import (
	"runtime"
	"sync/atomic"
	"testing"
)

// BenchmarkHandOff is the least that asking another core and awaiting its answer
// can cost: two spinning threads, and one cache line each way.
func BenchmarkHandOff(b *testing.B) {
	if runtime.GOMAXPROCS(0) < 2 {
		b.Skip("it needs two cores")
	}
	var lines struct {
		question atomic.Int64
		_        [120]byte
		answer   atomic.Int64
	}
	await := func(word *atomic.Int64, want int64) {
		for word.Load() != want {
			continue
		}
	}
	trips := int64(b.N)
	go func() {
		for i := range trips {
			await(&lines.question, i+1)
			lines.answer.Store(i + 1)
		}
	}()
	for i := range trips {
		lines.question.Store(i + 1)
		await(&lines.answer, i+1)
	}
}
