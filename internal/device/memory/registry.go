package memory

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
)

// Registry tracks registered host memory by bytes. The driver refuses ranges that
// overlap, so each of the program's ranges is covered by disjoint segments, and a
// segment lasts while any range needs it. The zero value is empty.
type Registry struct {
	changing sync.Mutex // guards ranges and each segment's users, and serializes changes
	ranges   map[driver.Ptr]*hostRange

	mu       sync.RWMutex // also needed to change segments
	segments []*segment   // by address
	count    atomic.Int64 // of segments and ranges
	unpins   atomic.Int64 // that have been put off
}

// hostRange stands for all the program's registrations at one address.
type hostRange struct {
	pools    []*Pool // through which each was made
	ends     []driver.Ptr
	segments []*segment
}

// segment is a range that the driver has registered.
type segment struct {
	pool       *Pool
	start, end driver.Ptr
	users      int
	lingers    atomic.Bool // It has no users, and is kept for held work.
}

// Overlaps reports whether any of the bytes are registered.
func (r *Registry) Overlaps(p driver.Ptr, bytes uint64) bool {
	return len(r.overlapping(p, p+driver.Ptr(bytes))) > 0
}

// Lingers reports whether any of the bytes are still pinned though the program has
// unregistered them. It may have freed them too, and then the driver has the wrong pages.
func (r *Registry) Lingers(p driver.Ptr, bytes uint64) bool {
	return r.unpins.Load() > 0 && slices.ContainsFunc(r.overlapping(p, p+driver.Ptr(bytes)), func(s *segment) bool { return s.lingers.Load() })
}

// Register lets kernels on any device use host memory. A range may repeat or overlap
// others, which the caller has first passed to Repin.
func (r *Registry) Register(pool *Pool, p driver.Ptr, bytes uint64) error {
	end := p + driver.Ptr(bytes)
	r.changing.Lock()
	defer r.changing.Unlock()
	if err := r.pin(pool, p, end); err != nil {
		return err
	}
	r.addRange(pool, p, end)
	return nil
}

// pin fills the gaps between segments from start to end, or else changes nothing.
func (r *Registry) pin(pool *Pool, start, end driver.Ptr) error {
	var added []*segment
	for _, next := range append(r.overlapping(start, end), &segment{start: end, end: end}) {
		if err := r.cover(pool, start, next.start, &added); err != nil {
			r.unregister(added)
			return err
		}
		start = next.end
	}
	return nil
}

// Repin pins anew the segments that overlap a range, which no kernel may use meanwhile.
// Programs free memory without unregistering it, and the same addresses may be other
// pages by now, or none.
func (r *Registry) Repin(p driver.Ptr, bytes uint64) {
	r.changing.Lock()
	defer r.changing.Unlock()
	for _, s := range r.overlapping(p, p+driver.Ptr(bytes)) {
		s.pool.Lost(s.pool.Driver.Unregister(s.start))
		if s.pool.Driver.Register(s.start, uint64(s.end-s.start)) != nil {
			r.remove(s)
			r.rescue(s)
		}
	}
}

// rescue pins the ranges that relied on a segment which is gone, because part of it has been
// unmapped or its device has closed. A range that cannot be pinned has been freed.
func (r *Registry) rescue(lost *segment) {
	for start, h := range r.ranges {
		if !slices.Contains(h.segments, lost) {
			continue
		}
		for _, end := range h.ends {
			if r.pin(h.pools[0], start, end) == nil {
				r.use(h, start, end)
			}
		}
	}
}

// cover registers bytes that no segment has. The host program may have registered some of
// them itself, and the driver does not say which, so those are found by halving.
func (r *Registry) cover(pool *Pool, start, end driver.Ptr, added *[]*segment) error {
	for start < end {
		gap := &segment{pool: pool, start: start, end: end}
		switch err := pool.Driver.Register(start, uint64(end-start)); {
		case err == nil:
			r.insert(gap)
			*added = append(*added, gap)
			return nil
		case driver.CodeOf(err) == driver.ErrHostMemoryAlreadyRegistered:
		case slices.ContainsFunc(pool.Blocks(), gap.inSharedBlock):
			return nil
		default:
			return err
		}
		if pinned := pool.Driver.Locate(start).PinnedBytes; pinned > 0 || end-start == 1 {
			start += driver.Ptr(min(max(pinned, 1), uint64(end-start)))
			continue
		}
		middle := start + (end-start)/2
		if err := r.cover(pool, start, middle, added); err != nil {
			return err
		}
		start = middle
	}
	return nil
}

// inSharedBlock reports whether the bytes need no registering.
func (s *segment) inSharedBlock(b *Block) bool {
	return b.kind != driver.DeviceMemory && b.ptr <= s.start && s.end <= b.ptr+driver.Ptr(b.bytes)
}

func (r *Registry) addRange(pool *Pool, start, end driver.Ptr) {
	if r.ranges == nil {
		r.ranges = map[driver.Ptr]*hostRange{}
	}
	h := r.ranges[start]
	if h == nil {
		h = new(hostRange)
		r.ranges[start] = h
		r.count.Add(1)
	}
	h.pools = append(h.pools, pool)
	if !slices.Contains(h.ends, end) {
		h.ends = append(h.ends, end)
	}
	r.use(h, start, end)
}

// use makes h keep the segments from start to end.
func (r *Registry) use(h *hostRange, start, end driver.Ptr) {
	for _, s := range r.overlapping(start, end) {
		if !slices.Contains(h.segments, s) {
			s.users++
			s.lingers.Store(false)
			h.segments = append(h.segments, s)
		}
	}
}

// Releases reports whether unregistering p would unpin any memory.
func (r *Registry) Releases(p driver.Ptr) bool {
	r.changing.Lock()
	defer r.changing.Unlock()
	h := r.ranges[p]
	return h != nil && len(h.pools) == 1 && slices.ContainsFunc(h.segments, func(s *segment) bool { return s.users == 1 })
}

// Unregister undoes one Register at p. The caller has waited for the issued work. Memory
// stays pinned for as long as work that is held on the host may name it.
func (r *Registry) Unregister(p driver.Ptr) error {
	unused, ok := r.dropRange(p)
	if !ok {
		return driver.ErrHostMemoryNotRegistered.Errorf("no registered host memory starts at %#x", p)
	}
	for _, s := range unused {
		r.unpins.Add(1)
		unpin := func() error {
			defer r.unpins.Add(-1)
			r.changing.Lock()
			defer r.changing.Unlock()
			if s.users == 0 {
				r.unregister([]*segment{s})
			}
			return nil
		}
		if s.pool.epochs.work.Held() {
			s.pool.Later(All, unpin)
		} else {
			s.pool.Lost(unpin())
		}
	}
	return nil
}

func (r *Registry) dropRange(start driver.Ptr) (unused []*segment, ok bool) {
	r.changing.Lock()
	defer r.changing.Unlock()
	h := r.ranges[start]
	if h == nil {
		return nil, false
	}
	h.pools = h.pools[:len(h.pools)-1]
	return r.forgetIfUnused(start, h), true
}

// forgetIfUnused returns the segments that nothing needs any more.
func (r *Registry) forgetIfUnused(start driver.Ptr, h *hostRange) (unused []*segment) {
	if len(h.pools) > 0 {
		return nil
	}
	delete(r.ranges, start)
	r.count.Add(-1)
	for _, s := range h.segments {
		if s.users--; s.users == 0 {
			s.lingers.Store(true)
			unused = append(unused, s)
		}
	}
	return unused
}

func (r *Registry) unregister(segments []*segment) {
	for _, s := range segments {
		if r.remove(s) {
			s.pool.Lost(s.pool.Driver.Unregister(s.start))
		}
	}
}

// Close undoes the registrations that were made through a pool's device. Those of other devices
// stay, and are pinned anew where they relied on this one.
func (r *Registry) Close(pool *Pool) {
	r.changing.Lock()
	defer r.changing.Unlock()
	for start, h := range r.ranges {
		h.pools = slices.DeleteFunc(h.pools, func(p *Pool) bool { return p == pool })
		r.unregister(r.forgetIfUnused(start, h))
	}
	lost := r.segmentsOf(pool)
	r.unregister(lost)
	for _, s := range lost {
		r.rescue(s)
	}
}

func (r *Registry) segmentsOf(pool *Pool) []*segment {
	return slices.DeleteFunc(r.overlapping(0, ^driver.Ptr(0)), func(s *segment) bool { return s.pool != pool })
}

// Range is some bytes of host memory.
type Range struct {
	Start driver.Ptr
	Bytes uint64
}

// Pinned lists what is pinned through a pool's device, by address.
func (r *Registry) Pinned(pool *Pool) (ranges []Range) {
	for _, s := range r.segmentsOf(pool) {
		ranges = append(ranges, Range{s.start, uint64(s.end - s.start)})
	}
	return ranges
}

// Empty reports whether nothing is registered.
func (r *Registry) Empty() bool { return r.count.Load() == 0 }

// search returns the index of the first segment that ends after p.
func (r *Registry) search(p driver.Ptr) int {
	return sort.Search(len(r.segments), func(i int) bool { return r.segments[i].end > p })
}

func (r *Registry) overlapping(start, end driver.Ptr) (found []*segment) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, s := range r.segments[r.search(start):] {
		if max(s.start, start) >= end {
			break
		}
		found = append(found, s)
	}
	return found
}

func (r *Registry) insert(s *segment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.segments = slices.Insert(r.segments, r.search(s.start), s)
	r.count.Add(1)
}

// remove reports whether the segment was there.
func (r *Registry) remove(s *segment) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := r.search(s.start)
	if i == len(r.segments) || r.segments[i] != s {
		return false
	}
	r.segments = slices.Delete(r.segments, i, i+1)
	r.count.Add(-1)
	return true
}

// UniformBytes returns how many of the bytes at a and at b come before the next
// start or end of a segment.
func (r *Registry) UniformBytes(a, b driver.Ptr, bytes uint64) uint64 {
	if r.Empty() {
		return bytes
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, p := range [...]driver.Ptr{a, b} {
		if i := r.search(p); i < len(r.segments) {
			edge := r.segments[i].start
			if edge <= p {
				edge = r.segments[i].end
			}
			bytes = min(bytes, uint64(edge-p))
		}
	}
	return bytes
}
