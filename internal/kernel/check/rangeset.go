package check

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// Range is the addresses from Start up to but not including End.
type Range struct{ Start, End uint64 }

// RangeSet is a set of addresses. The first few ranges and the long ones are
// listed. The rest go into bitmaps, so that scattered accesses take constant time,
// and space in proportion to the memory touched.
type RangeSet struct {
	list   []Range
	limit  int // the length at which list is next coalesced
	pages  map[uint64]*page
	recent [recentPages]recentPage
	spare  []*page
}

const (
	listedRanges   = 64
	longRangeBytes = 2048
	pageBytes      = 1 << 15
	recentPages    = 128
)

// recentPage is empty if its number is zero, as nothing is mapped there.
type recentPage struct {
	number uint64
	page   *page
}

// page has a bit for each byte, and runs on for as far as a range that starts in it can.
type page [(pageBytes+longRangeBytes)/64 + 1]uint64

// Add adds a range.
func (s *RangeSet) Add(r Range) {
	n, number := r.End-r.Start, r.Start/pageBytes
	recent := &s.recent[number%recentPages]
	if recent.number != number || n-1 >= longRangeBytes {
		if n == 0 || n > longRangeBytes || len(s.list) < listedRanges {
			s.AddToList(r)
			return
		}
		recent.number, recent.page = number, s.fetch(number)
	}
	words, bit := recent.page[r.Start%pageBytes/64:], r.Start%64
	for ; n > 64; n, words = n-64, words[1:] {
		words[0] |= math.MaxUint64 << bit
		words[1] |= 1<<bit - 1
	}
	ones := uint64(math.MaxUint64) >> ((64 - n) % 64)
	words[0] |= ones << bit
	words[1] |= ones >> 1 >> (63 - bit)
}

// AddToList adds a range that is not expected to have neighbors.
func (s *RangeSet) AddToList(r Range) {
	if r.Start == r.End {
		return
	}
	if s.list = append(s.list, r); len(s.list) > s.limit+pageBytes {
		s.list = Coalesce(s.list)
		s.limit = 2 * len(s.list)
	}
}

func (s *RangeSet) fetch(number uint64) *page {
	if s.pages == nil {
		s.pages = map[uint64]*page{}
	}
	p := s.pages[number]
	if p == nil {
		if last := len(s.spare) - 1; last >= 0 {
			p, s.spare = s.spare[last], s.spare[:last]
		} else {
			p = new(page)
		}
		s.pages[number] = p
	}
	return p
}

// Drain appends the set's ranges, in no order, and empties it.
func (s *RangeSet) Drain(to []Range) []Range {
	to = append(to, s.list...)
	s.list, s.limit = s.list[:0], 0
	if len(s.pages) == 0 {
		return to
	}
	for number, p := range s.pages {
		to = p.appendRanges(to, number*pageBytes)
		*p, s.recent[number%recentPages] = page{}, recentPage{}
		s.spare = append(s.spare, p)
	}
	clear(s.pages)
	return to
}

func (p *page) appendRanges(to []Range, base uint64) []Range {
	for i, word := range p {
		if last := len(to) - 1; word == math.MaxUint64 && last >= 0 && to[last].End == base+64*uint64(i) {
			to[last].End += 64
			continue
		}
		for word != 0 {
			low := bits.TrailingZeros64(word)
			n := bits.TrailingZeros64(^(word >> low))
			word &= word + 1<<low
			start := base + uint64(64*i+low)
			if last := len(to) - 1; last >= 0 && to[last].End == start {
				to[last].End += uint64(n)
			} else {
				to = append(to, Range{start, start + uint64(n)})
			}
		}
	}
	return to
}

// Coalesce sorts ranges and joins those that overlap or abut, in place.
func Coalesce(ranges []Range) []Range {
	if len(ranges) < 2 {
		return ranges
	}
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	return join(ranges)
}

// Merge coalesces two sorted lists that are not both empty. It may overwrite the first.
func Merge(first, second []Range) []Range {
	i, j := len(first), len(second)
	all := slices.Grow(first, j)[:i+j]
	for j > 0 {
		if i > 0 && all[i-1].Start > second[j-1].Start {
			all[i+j-1], i = all[i-1], i-1
		} else {
			all[i+j-1], j = second[j-1], j-1
		}
	}
	return join(all)
}

// join is Coalesce for ranges that are sorted.
func join(ranges []Range) []Range {
	joined := ranges[:1]
	for _, r := range ranges[1:] {
		if last := &joined[len(joined)-1]; r.Start <= last.End {
			last.End = max(last.End, r.End)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}
