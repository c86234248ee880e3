package emu

import (
	"sort"

	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// ranges is sorted and disjoint.
type ranges []simt.Range

// from drops the ranges that end at or before address.
func (r ranges) from(address uint64) ranges {
	return r[sort.Search(len(r), func(i int) bool { return r[i].End > address }):]
}

// meeting returns the ranges that share a byte with other.
func (r ranges) meeting(other simt.Range) ranges {
	r = r.from(other.Start)
	return r[:sort.Search(len(r), func(i int) bool { return r[i].Start >= other.End })]
}

// common returns the first bytes that are in both.
func (r ranges) common(other ranges) (_ simt.Range, ok bool) {
	for len(r) > 0 && len(other) > 0 {
		switch a, b := r[0], other[0]; {
		case a.End <= b.Start:
			r = r[1:]
		case b.End <= a.Start:
			other = other[1:]
		default:
			return simt.Range{Start: max(a.Start, b.Start), End: min(a.End, b.End)}, true
		}
	}
	return simt.Range{}, false
}
