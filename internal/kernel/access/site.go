package access

import (
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// site is a checker's state for one memory instruction: the region or shared
// variable that it touched last, so that most accesses need one comparison. The fields up to
// counts are laid out as vector.Site.
type site struct {
	// Accesses at the room addresses from start on are in bounds. They are
	// addresses as the instruction has them, perhaps generic.
	start, room uint64
	origin      uint64      // the address of shared address 0, or else of host address 0
	space       space.Space // global or shared
	use         Use
	listed      bool // in Checker.bound

	written   check.WrittenMap
	run       check.Range // touched, and not yet in the checker's footprint
	fragments int         // how many short runs it has recorded
	counts    []uint32    // what the checker has yet to add to the region

	region *check.Region
	// others holds the global regions that it was bound to before. Finding a region takes a
	// lock, and the lanes of one warp may be in many.
	others []site
	recent int          // the one that was found last
	lanes  *laneRegions // nil until the lanes of a warp have been in different regions

	lastAddress, lastValue uint64 // of an instruction that may poll
	repeats                int

	adds int // how often the instruction has counted in this region
}

// releaseSites makes the checker forget every region.
func (c *Checker) releaseSites() {
	c.StopCounting()
	c.clearBacklog()
	c.closeWindows()
	for _, s := range c.bound {
		for i := range s.others {
			c.touched.sets[s.use].Add(s.others[i].run)
		}
		c.touched.sets[s.use].Add(s.run)
		*s = site{}
	}
	c.bound = c.bound[:0]
}

// Locate checks an access in the lanes of m, and returns where each lane's bytes
// are. It also returns the lanes that the race detector is to be told of.
func (w *Warp) Locate(a *Spec, m ir.Mask) (hosts *[ir.WarpSize]raw.Address, watched ir.Mask) {
	w.Checker.clearBacklog()
	hosts = &w.Checker.hosts
	s, shared := &w.Checker.sites[a.Site], raw.AddressOf(w.block.Shared)
	for rest := m; rest != 0; rest &= rest - 1 {
		// The first lane always takes the long way, which keeps the site bound to its region.
		if s.lanes != nil && rest != m && s.fragments >= maxFragments {
			if rest = s.lanes.locate(hosts, w.U64(a.Base), a.Offset, a.Align, s.run.End, rest); rest == 0 {
				break
			}
		}
		lane := rest.First()
		address := a.At(w.Registers, lane)
		if address-s.start >= s.room || address&(a.Align-1) != 0 {
			if in, local := space.Resolve(a.Space, address); in == space.Local && w.Local.holds(lane, local, a) {
				hosts[lane] = w.Local.At(lane, uint32(local))
				continue
			}
			if other := s.find(address); other != nil && address&(a.Align-1) == 0 {
				hosts[lane] = raw.Address(address - other.origin)
				if s.lanes == nil && rest != m && !a.Narrow {
					s.lanes = new(laneRegions)
				}
				s.lanes.remember(lane, other)
				w.touchOther(a, s, other, lane, address, rest == m)
				continue
			}
			host, bound := w.bind(a, lane, address)
			if !bound {
				hosts[lane] = host
				continue
			}
		}
		if s.space == space.Shared {
			hosts[lane] = shared + raw.Address(address-s.origin)
			watched |= 1 << lane
			continue
		}
		hosts[lane] = raw.Address(address - s.origin)
		s.lanes.remember(lane, s)
		if address == s.run.End && s.written == nil {
			s.run.End += a.Size
		} else if s.fragments < maxFragments || s.written != nil {
			w.touch(a, s, lane, address)
		}
	}
	if w.block.Races == nil {
		watched = 0
	}
	return hosts, watched
}

// laneRegions holds the region in which each lane of a site was last found, since the same
// lane of the next warp is likely to be there too. Each is the site's own or one of its others.
type laneRegions [ir.WarpSize]struct{ start, room, origin uint64 }

// remember notes the global region of a lane, unless its accesses must be tracked.
func (l *laneRegions) remember(lane int, in *site) {
	if l != nil && in.written == nil {
		r := &l[lane]
		r.start, r.room, r.origin = in.start, in.room, in.origin
	}
}

// locate serves a site that has stopped recording fragments. It finds the lanes of m in order,
// up to one that is misaligned, outside its region or at the end of the site's run, and
// returns that lane and the later ones.
func (l *laneRegions) locate(hosts *[ir.WarpSize]raw.Address, bases *[ir.WarpSize]uint64, offset, align, runEnd uint64, m ir.Mask) ir.Mask {
	_, _, _ = l[0], hosts[0], bases[0] // Keep the checks for nil out of the loop.
	for lane := uint(m.First()); lane < ir.WarpSize; lane++ {
		if m&(1<<lane) == 0 {
			continue
		}
		address, r := bases[lane]+offset, &l[lane]
		if address-r.start >= r.room || address&(align-1) != 0 || address == runEnd {
			return m >> lane << lane
		}
		hosts[lane] = raw.Address(address - r.origin)
	}
	return 0
}

// find returns the other region of a site that has room for an access, or nil.
func (s *site) find(address uint64) *site {
	for i, n := s.recent, len(s.others); n > 0; n-- {
		if i >= len(s.others) {
			i = 0
		}
		if other := &s.others[i]; address-other.start < other.room {
			s.recent = i
			return other
		}
		i++
	}
	return nil
}

// touchOther records an access to such a region. For a warp's first lane the site changes over to
// it, as the other lanes are likely to follow.
func (w *Warp) touchOther(a *Spec, s, other *site, lane int, address uint64, first bool) {
	if s.fragments < maxFragments || other.written != nil {
		other.fragments = s.fragments
		w.touch(a, other, lane, address)
		s.fragments = other.fragments
	}
	if first && s.region != nil {
		was := s.binding()
		s.start, s.room, s.origin, s.region, s.written, s.run = other.start, other.room, other.origin, other.region, other.written, other.run
		*other = was
	}
}

// binding returns the part of a site that is about its global region.
func (s *site) binding() site {
	return site{start: s.start, room: s.room, origin: s.origin, space: s.space, use: s.use, region: s.region, written: s.written, run: s.run}
}

// Bytes checks and returns the memory of one lane's access, for instructions that
// have no site of their own. The race detector takes such accesses as ordered.
func (w *Warp) Bytes(lane int, in space.Space, address, size, align uint64, u Use) []byte {
	if size == 0 {
		return nil
	}
	// The reads are of whole tiles and strings, parts of which may go unused.
	var a Spec // filled in place, since copying a literal stalls on its small fields
	a.Size, a.Align, a.Use, a.Writes, a.Site = size, align, u, u != Read, int(u)
	a.Space, address = space.Resolve(in, address)
	s := &w.Checker.sites[a.Site]
	if a.Space == space.Shared {
		a.Space = space.Cluster
	}
	r := s.region
	if a.Space != space.Global || r == nil || address-r.Base >= r.Size || size > r.Base+r.Size-address || address&(align-1) != 0 {
		if host, bound := w.bind(&a, lane, address); !bound {
			return host.Bytes(size)
		}
	}
	w.touch(&a, s, lane, address)
	return raw.Address(address - s.origin).Bytes(size)
}

// touch records an access to the global region of a site.
func (w *Warp) touch(a *Spec, s *site, lane int, address uint64) {
	switch end := address + a.Size; {
	case address <= s.run.End && end >= s.run.Start, a.Use == Signal && s.run.End != 0:
		s.run = check.Range{Start: min(s.run.Start, address), End: max(s.run.End, end)}
	default:
		w.Checker.record(s, s.run)
		s.run = check.Range{Start: address, End: end}
	}
	if s.written == nil {
		return
	}
	offset := address - s.region.Base
	if a.Reads && offset < s.region.Size && !s.written.AnyWritten(offset, a.Size) && w.owner.IsNews(check.HazardUninitialized) {
		w.owner.Warn(lane, "%s at %#x of uninitialized memory: nothing has written byte %d of %s", a.String(), address, offset, s.region.Name)
	}
	if a.Writes {
		s.written.Mark(offset, a.Size)
	}
}

// Repeats notes what an instruction that may poll has read, and returns how many times in
// a row it has seen that before.
func (w *Warp) Repeats(a *Spec, host raw.Address, value uint64) int {
	s := &w.Checker.sites[a.Site]
	if s.lastAddress != uint64(host) || s.lastValue != value {
		s.lastAddress, s.lastValue, s.repeats = uint64(host), value, 0
	} else {
		s.repeats++
	}
	return s.repeats
}

const wordBytes = 4
