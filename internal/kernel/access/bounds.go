package access

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// bind checks an access that its site does not cover. Either it points the site at
// the memory, or it returns the memory itself.
func (w *Warp) bind(a *Spec, lane int, address uint64) (host raw.Address, bound bool) {
	in, offset := space.Resolve(a.Space, address)
	if address&(a.Align-1) != 0 {
		w.owner.Fail(lane, driver.ErrMisalignedAddress, "misaligned %s at %v address %#x: it must be a multiple of %d", a.String(), in, offset, a.Align)
	}
	switch in {
	case space.Local:
		return w.localMemory(a, lane, offset), false
	case space.Param:
		return w.parameterMemory(a, lane, offset), false
	case space.Cluster:
		owner, own := w.block, offset
		if offset>>space.RankShift != 0 {
			owner, own = w.owner.Peer(lane, offset)
		}
		if offset != own || a.Site < ReservedSites {
			w.sharedVariable(a, lane, own)
			if a.Writes {
				owner.MarkWritten(own, a.Size)
			}
			return raw.AddressOf(owner.Shared[own:]), false
		}
		fallthrough
	case space.Shared:
		v, s := w.sharedVariable(a, lane, offset), w.rebound(a)
		s.space, s.origin = space.Shared, address-offset
		s.start, s.room = s.origin+v.Start, v.End-v.Start-a.Size+1
	default:
		w.bindGlobal(a, lane, address)
	}
	return 0, true
}

// rebound returns an access's site, emptied.
func (w *Warp) rebound(a *Spec) *site {
	c := w.Checker
	s := &c.sites[a.Site]
	if !s.listed {
		c.bound = append(c.bound, s)
	}
	if s.counts != nil {
		c.StopCounting()
	}
	c.record(s, s.run)
	others := s.others
	if s.run = (check.Range{}); s.region != nil && !a.Counts && a.Site >= ReservedSites && len(others) < maxOtherRegions && s.find(s.start) == nil {
		others = append(others, s.binding())
	}
	if s.lanes != nil { // The region that it leaves may not be among the others.
		*s.lanes = laneRegions{}
	}
	*s = site{use: a.Use, listed: true, others: others, lanes: s.lanes, fragments: s.fragments, lastAddress: s.lastAddress, lastValue: s.lastValue}
	return s
}

func (w *Warp) bindGlobal(a *Spec, lane int, address uint64) {
	r, err := w.Checker.memory.Find(address)
	if err != nil {
		w.owner.Fail(lane, driver.ErrIllegalAddress, "illegal %s at %#x: %v", a.String(), address, err)
	}
	offset := address - r.Base
	switch {
	case a.Size > r.Size+r.Padding-offset:
		w.owner.Fail(lane, driver.ErrIllegalAddress, "out-of-bounds %s at %#x: %s", a.String(), address, overrun(offset, r.Size, r.Name))
	case a.Writes && r.ReadOnly:
		w.owner.Fail(lane, driver.ErrIllegalAddress, "illegal %s at %#x: %s is read-only", a.String(), address, r.Name)
	case offset+a.Size > r.Size && w.owner.IsNews(check.HazardPadding):
		w.owner.Warn(lane, "out-of-bounds %s at %#x: %s", a.String(), address, overrun(offset, r.Size, r.Name))
	}
	if t := &w.Checker.touched; w.Checker.sites[a.Site].region != r && len(t.witnesses) < maxWitnesses {
		t.witnesses = append(t.witnesses, witness{w.owner.Position(lane), r, a.Use})
	}
	w.Checker.touched.noteRegion(a, r)
	if !a.Counts && w.Checker.isCounted(r) {
		w.Checker.StopCounting()
	}
	s := w.rebound(a)
	s.space, s.region, s.origin, s.written = space.Global, r, -r.Shift, r.WrittenMap()
	if r.Size >= a.Size {
		s.start, s.room = r.Base, r.Size-a.Size+1
	}
}

func overrun(offset, size uint64, name string) string {
	return fmt.Sprintf("it is at offset %d of %s, which has %d bytes", int64(offset), name, size)
}

// sharedVariable returns the extent of the variable that holds an access.
func (w *Warp) sharedVariable(a *Spec, lane int, address uint64) check.Range {
	v := w.Checker.layout.Nearest(address, uint64(len(w.block.Shared)))
	if address < v.Start || address >= v.End || a.Size > v.End-address {
		w.owner.Fail(lane, driver.ErrIllegalAddress, "out-of-bounds %s at shared address %#x: %s", a.String(), address, overrun(address-v.Start, v.End-v.Start, v.Name))
	}
	return v.Range
}

func (w *Warp) localMemory(a *Spec, lane int, address uint64) raw.Address {
	var top uint64
	if w.Local != nil {
		top = uint64(w.Local.Top[lane])
	}
	if address >= top || a.Size > top-address {
		w.owner.Fail(lane, driver.ErrIllegalAddress, "out-of-bounds %s at local address %#x: the thread's live frames end at %#x", a.String(), address, top)
	}
	if a.Reads && a.Writes {
		w.owner.Fail(lane, driver.ErrInvalidAddressSpace, "%s at local address %#x: atomics need global or shared memory", a.String(), address)
	}
	return w.Local.At(lane, uint32(address))
}

func (w *Warp) parameterMemory(a *Spec, lane int, address uint64) raw.Address {
	args := w.Checker.args
	if size := uint64(len(args)); address >= size || a.Size > size-address {
		w.owner.Fail(lane, driver.ErrIllegalAddress, "out-of-bounds %s: %s", a.String(), overrun(address, size, "the kernel's parameter space"))
	}
	if a.Writes {
		w.owner.Fail(lane, driver.ErrInvalidAddressSpace, "illegal %s: a kernel's parameters are read-only", a.String())
	}
	return raw.AddressOf(args[address:])
}
