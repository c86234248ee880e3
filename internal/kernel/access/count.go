package access

import (
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/raw"
)

// Histograms and counters add to a few global words from every thread, and cores
// that really did so would spend their time passing cache lines around. A relaxed
// add whose result is unused need only become visible eventually, or when the
// thread next synchronizes or touches that memory. So a busy site adds to counts of
// the checker's own, which are published from time to time, and for good as soon as
// anything could tell the difference.

// Count does such an add in the lanes of m, at the addresses that [Warp.Locate] gave.
func (w *Warp) Count(a *Spec, hosts *[ir.WarpSize]raw.Address, values *[ir.WarpSize]uint32, m ir.Mask) {
	c, own := w.Checker, raw.AddressOf(w.block.Shared)
	s := &c.sites[a.Site]
	for lane := range m.Lanes() {
		p := hosts[lane]
		switch offset := uint64(p) + s.origin - s.start; {
		case p-own < raw.Address(len(w.block.Shared)):
			*raw.At[uint32](p) += values[lane]
		case offset < uint64(len(s.counts))*wordBytes:
			s.counts[offset/wordBytes] += values[lane]
		default:
			atomic.AddUint32(raw.At[uint32](p), values[lane])
		}
	}
	if s.adds++; s.adds == countAfter && c.mayCount(s) {
		s.counts = make([]uint32, s.region.Size/wordBytes)
		c.record(s, s.run)
		s.run = check.Range{Start: s.start, End: s.start + s.region.Size} // so that no access extends it
		c.counting = append(c.counting, s)
		c.closeWindows()
	}
}

func (c *Checker) mayCount(s *site) bool {
	r := s.region
	return r != nil && !c.countsInPlace && r.Size <= maxCountedBytes && r.Base%wordBytes == 0 && s.written == nil &&
		!slices.ContainsFunc(c.bound, func(other *site) bool {
			return other.adds == 0 && (r.Overlaps(other.region) || slices.ContainsFunc(other.others, func(o site) bool { return r.Overlaps(o.region) }))
		})
}

// PublishCounts adds the checker's counts to global memory, and to its footprint.
func (c *Checker) PublishCounts() {
	for _, s := range c.counting {
		words := unsafe.Slice(raw.At[uint32](raw.Address(s.start-s.origin)), len(s.counts))
		var run check.Range
		for i, n := range s.counts {
			if n == 0 {
				continue
			}
			atomic.AddUint32(&words[i], n)
			if address := s.start + uint64(i)*wordBytes; address != run.End {
				c.record(s, run)
				run = check.Range{Start: address, End: address}
			}
			run.End += wordBytes
		}
		c.record(s, run)
		clear(s.counts)
	}
}

// StopCounting makes the checker add in place for the rest of the launch.
func (c *Checker) StopCounting() {
	if len(c.counting) == 0 {
		return
	}
	c.PublishCounts()
	c.closeWindows()
	for _, s := range c.counting {
		s.counts, s.run = nil, check.Range{}
	}
	c.counting, c.countsInPlace = c.counting[:0], true
}

// isCounted reports whether a region lacks some of the checker's adds.
func (c *Checker) isCounted(r *check.Region) bool {
	return slices.ContainsFunc(c.counting, func(s *site) bool { return r.Overlaps(s.region) })
}
