package device

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
)

// registry tracks registered host memory by bytes. The driver refuses ranges that
// overlap, so each of the program's ranges is covered by disjoint segments, and a
// segment lasts while any range needs it.
type registry struct {
	changing sync.Mutex // guards ranges and each segment's users, and serializes changes
	ranges   map[driver.Ptr]*hostRange

	mu       sync.RWMutex // also needed to change segments
	segments []*segment   // by address
	inUse    atomic.Bool  // whether there ever was a segment
}

// hostRange stands for all the program's registrations at one address.
type hostRange struct {
	count    int
	segments []*segment
}

// segment is a range that the driver has registered.
type segment struct {
	dev        *Device
	start, end driver.Ptr
	users      int
}

// Register lets kernels on any device use host memory. A range may repeat or
// overlap others; it then waits for the device.
func (rt *Runtime) Register(d *Device, p driver.Ptr, bytes uint64) error {
	end := p + driver.Ptr(bytes)
	if p == 0 || end < p {
		return driver.ErrInvalidValue.Errorf("cannot register %d bytes of host memory at %#x", bytes, p)
	}
	if err := d.Err(); err != nil {
		return err
	}
	r := &rt.registry
	if len(r.overlapping(p, end)) > 0 {
		rt.settle()
	}
	r.changing.Lock()
	defer r.changing.Unlock()
	if old := r.overlapping(p, end); len(old) > 0 {
		rt.whileIdle(func() { r.refresh(old) })
	}
	if err := r.cover(d, p, end); err != nil {
		return d.explain(err, "registering %d bytes of host memory at %#x", bytes, p)
	}
	r.addRange(p, end)
	return nil
}

// refresh pins segments anew. Programs free memory without unregistering it, and
// the same addresses may be other pages by now, or none.
func (r *registry) refresh(segments []*segment) {
	for _, s := range segments {
		s.dev.keep(s.dev.ctx.Unregister(s.start))
		if s.dev.ctx.Register(s.start, uint64(s.end-s.start)) != nil {
			r.remove(s)
		}
	}
}

// cover registers the bytes of a range that no segment has.
func (r *registry) cover(d *Device, start, end driver.Ptr) error {
	var added []*segment
	for _, next := range append(r.overlapping(start, end), &segment{start: end, end: end}) {
		if start < next.start {
			gap := &segment{dev: d, start: start, end: next.start}
			switch err := d.ctx.Register(gap.start, uint64(gap.end-gap.start)); {
			case err == nil:
				r.insert(gap)
				added = append(added, gap)
			case driver.CodeOf(err) == driver.ErrHostMemoryAlreadyRegistered: // By the host program itself.
			case slices.ContainsFunc(d.memory.blocks(), gap.inSharedBlock):
			default:
				r.unregister(added)
				return err
			}
		}
		start = next.end
	}
	return nil
}

// inSharedBlock reports whether the bytes need no registering.
func (s *segment) inSharedBlock(b *Block) bool {
	return b.kind != driver.DeviceMemory && b.ptr <= s.start && s.end <= b.ptr+driver.Ptr(b.bytes)
}

func (r *registry) addRange(start, end driver.Ptr) {
	if r.ranges == nil {
		r.ranges = map[driver.Ptr]*hostRange{}
	}
	h := r.ranges[start]
	if h == nil {
		h = new(hostRange)
		r.ranges[start] = h
	}
	h.count++
	for _, s := range r.overlapping(start, end) {
		if !slices.Contains(h.segments, s) {
			s.users++
			h.segments = append(h.segments, s)
		}
	}
}

// Unregister undoes one Register at p. The caller may free the memory next, so it
// waits for the device.
func (rt *Runtime) Unregister(p driver.Ptr) error {
	r := &rt.registry
	unused, ok := r.dropRange(p)
	if !ok {
		return driver.ErrHostMemoryNotRegistered.Errorf("no registered host memory starts at %#x", p)
	}
	if len(unused) == 0 {
		return nil
	}
	rt.barrier("unregistering host memory")
	for _, s := range unused {
		s.dev.later(allWork, func() error {
			r.changing.Lock()
			defer r.changing.Unlock()
			if s.users == 0 {
				r.unregister([]*segment{s})
			}
			return nil
		})
	}
	return nil
}

func (r *registry) dropRange(start driver.Ptr) (unused []*segment, ok bool) {
	r.changing.Lock()
	defer r.changing.Unlock()
	h := r.ranges[start]
	if h == nil {
		return nil, false
	}
	if h.count--; h.count == 0 {
		delete(r.ranges, start)
		for _, s := range h.segments {
			if s.users--; s.users == 0 {
				unused = append(unused, s)
			}
		}
	}
	return unused, true
}

func (r *registry) unregister(segments []*segment) {
	for _, s := range segments {
		if r.remove(s) {
			s.dev.keep(s.dev.ctx.Unregister(s.start))
		}
	}
}

func (r *registry) closeDevice(d *Device) {
	r.changing.Lock()
	defer r.changing.Unlock()
	r.unregister(r.segmentsOf(d))
}

func (r *registry) segmentsOf(d *Device) []*segment {
	return slices.DeleteFunc(r.overlapping(0, ^driver.Ptr(0)), func(s *segment) bool { return s.dev != d })
}

// search returns the index of the first segment that ends after p.
func (r *registry) search(p driver.Ptr) int {
	return sort.Search(len(r.segments), func(i int) bool { return r.segments[i].end > p })
}

func (r *registry) overlapping(start, end driver.Ptr) (found []*segment) {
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

func (r *registry) insert(s *segment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.segments = slices.Insert(r.segments, r.search(s.start), s)
	r.inUse.Store(true)
	s.dev.rt.hostVisible.Add(1)
}

// remove reports whether the segment was there.
func (r *registry) remove(s *segment) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := r.search(s.start)
	if i == len(r.segments) || r.segments[i] != s {
		return false
	}
	r.segments = slices.Delete(r.segments, i, i+1)
	s.dev.rt.hostVisible.Add(-1)
	return true
}

// uniformBytes returns how many of the bytes at a and at b come before the next
// start or end of a segment.
func (r *registry) uniformBytes(a, b driver.Ptr, bytes uint64) uint64 {
	if !r.inUse.Load() {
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
