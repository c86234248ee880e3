package native

import (
	"bytes"
	"math"
	"math/bits"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Marks is a set of small numbers, in which compiled code records the places that it has
// touched. Emptying it takes time in proportion to the pages that it has used.
type Marks struct {
	words []uint64
	dirty []byte // one for each page of words, after a first that stands for the margin
}

const (
	// PageShift is the logarithm of how many numbers a page of marks holds.
	PageShift = 15
	pageWords = 1 << PageShift / 64
	// Compiled code sets bits by whole words, which may overhang either end.
	marksMargin = 1
	// Larger sets are mapped, so that the pages that they never use cost nothing.
	mostHeapPages = 16
)

// freeMarks holds empty sets, by the logarithm of their pages.
var freeMarks [64]sync.Pool

// NewMarks returns an empty set for the numbers below a limit.
func NewMarks(limit uint64) (*Marks, error) {
	class := bits.Len64(limit >> PageShift)
	if m, ok := freeMarks[class].Get().(*Marks); ok {
		return m, nil
	}
	pages := 1 << class
	m, words := &Marks{dirty: make([]byte, 1+pages)}, pages*pageWords+2*marksMargin
	if pages <= mostHeapPages {
		m.words = make([]uint64, words)
		return m, nil
	}
	memory, err := unix.Mmap(-1, 0, 8*words, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, err
	}
	m.words = unsafe.Slice((*uint64)(unsafe.Pointer(&memory[0])), words)
	runtime.AddCleanup(m, unmap, memory)
	return m, nil
}

func unmap(memory []byte) { _ = unix.Munmap(memory) } // It fails only for memory that is not mapped.

// pages yields each page that may hold bits, by the index of its first word after the margin.
// A word that starts on a dirty page may end on the next. The pages then count as clean.
func (m *Marks) pages(yield func(first int, words []uint64) bool) {
	for page := 0; ; page++ {
		skipped := bytes.IndexByte(m.dirty[1+page:], 1)
		if skipped < 0 {
			return
		}
		page += skipped
		m.dirty[1+page] = 0
		yield(page*pageWords, m.words[marksMargin+page*pageWords:][:pageWords+1])
	}
}

// MoveTo adds the numbers to a set with the same limit. The set must not be used again.
func (m *Marks) MoveTo(other *Marks) {
	for first, words := range m.pages {
		other.dirty[1+first/pageWords] = 1
		to := other.words[marksMargin+first:][:len(words)]
		for i, word := range words {
			to[i] |= word
		}
		clear(words)
	}
	m.free()
}

// Drain calls f with runs of the numbers, in order. The set must not be used again.
func (m *Marks) Drain(f func(first, end uint64)) {
	var first, end uint64
	for start, words := range m.pages {
		for i, word := range words {
			at := 64 * uint64(start+i)
			if word == math.MaxUint64 && at == end {
				end += 64
				continue
			}
			for word != 0 {
				low := bits.TrailingZeros64(word)
				if at+uint64(low) != end {
					if end > first {
						f(first, end)
					}
					first = at + uint64(low)
				}
				end = at + uint64(low+bits.TrailingZeros64(^(word>>low)))
				word &= word + 1<<low
			}
		}
		clear(words)
	}
	if end > first {
		f(first, end)
	}
	m.free()
}

func (m *Marks) free() { freeMarks[bits.Len(uint(len(m.dirty)-2))].Put(m) }
