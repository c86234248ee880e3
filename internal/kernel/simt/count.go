package simt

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
// the worker's own, which are published from time to time, and for good as soon as
// anything could tell the difference.

// count runs such an add.
func (u *update) count(w *warp, m ir.Mask) {
	wk, own := w.worker, raw.AddressOf(w.block.shared)
	s, values := &wk.sites[u.site], w.U32(u.operands[0].Reg)
	hosts := u.prepare(w, m)
	for lane := range m.Lanes() {
		p := hosts[lane]
		switch offset := uint64(p) + s.origin - s.start; {
		case p-own < raw.Address(len(w.block.shared)):
			*raw.At[uint32](p) += values[lane]
		case offset < uint64(len(s.counts))*wordBytes:
			s.counts[offset/wordBytes] += values[lane]
		default:
			atomic.AddUint32(raw.At[uint32](p), values[lane])
		}
	}
	if s.adds++; s.adds == countAfter && wk.mayCount(s) {
		s.counts = make([]uint32, s.region.Size/wordBytes)
		wk.record(s, s.run)
		s.run = check.Range{Start: s.start, End: s.start + s.region.Size} // so that no access extends it
		wk.counting = append(wk.counting, s)
		wk.closeWindows()
	}
}

func (wk *worker) mayCount(s *site) bool {
	r := s.region
	return r != nil && !wk.countsInPlace && r.Size <= maxCountedBytes && r.Base%wordBytes == 0 && s.written == nil &&
		!slices.ContainsFunc(wk.bound, func(other *site) bool {
			return other.adds == 0 && (r.Overlaps(other.region) || slices.ContainsFunc(other.others, func(o site) bool { return r.Overlaps(o.region) }))
		})
}

// publishCounts adds the worker's counts to global memory, and to its footprint.
func (wk *worker) publishCounts() {
	for _, s := range wk.counting {
		words := unsafe.Slice(raw.At[uint32](raw.Address(s.start-s.origin)), len(s.counts))
		var run check.Range
		for i, n := range s.counts {
			if n == 0 {
				continue
			}
			atomic.AddUint32(&words[i], n)
			if address := s.start + uint64(i)*wordBytes; address != run.End {
				wk.record(s, run)
				run = check.Range{Start: address, End: address}
			}
			run.End += wordBytes
		}
		wk.record(s, run)
		clear(s.counts)
	}
}

// stopCounting makes the worker add in place for the rest of the launch.
func (wk *worker) stopCounting() {
	if len(wk.counting) == 0 {
		return
	}
	wk.publishCounts()
	wk.closeWindows()
	for _, s := range wk.counting {
		s.counts, s.run = nil, check.Range{}
	}
	wk.counting, wk.countsInPlace = wk.counting[:0], true
}

// isCounted reports whether a region lacks some of the worker's adds.
func (wk *worker) isCounted(r *check.Region) bool {
	return slices.ContainsFunc(wk.counting, func(s *site) bool { return r.Overlaps(s.region) })
}
