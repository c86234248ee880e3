package simt

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// bind checks an access that its site does not cover. Either it points the site at
// the memory, or it returns the memory itself.
func (w *warp) bind(a *access, lane int, address uint64) (host raw.Address, bound bool) {
	in, offset := space.Resolve(a.space, address)
	if address&(a.align-1) != 0 {
		w.fail(lane, driver.ErrMisalignedAddress, "misaligned %s at %v address %#x: it must be a multiple of %d", a.String(), in, offset, a.align)
	}
	switch in {
	case space.Local:
		return w.localMemory(a, lane, offset), false
	case space.Param:
		return w.parameterMemory(a, lane, offset), false
	case space.Cluster:
		owner, own := w.sharedOwner(lane, offset)
		if offset != own || a.site < int(uses) {
			w.sharedVariable(a, lane, own)
			if a.writes {
				owner.markWritten(own, a.size)
			}
			return raw.AddressOf(owner.shared[own:]), false
		}
		fallthrough
	case space.Shared:
		v, s := w.sharedVariable(a, lane, offset), w.rebound(a)
		s.space, s.origin = space.Shared, address-offset
		s.start, s.room = s.origin+v.Start, v.End-v.Start-a.size+1
	default:
		w.bindGlobal(a, lane, address)
	}
	return 0, true
}

// rebound returns an access's site, emptied.
func (w *warp) rebound(a *access) *site {
	wk := w.worker
	s := &wk.sites[a.site]
	if !s.listed {
		wk.bound = append(wk.bound, s)
	}
	if s.counts != nil {
		wk.stopCounting()
	}
	wk.record(s, s.run)
	others := s.others
	if s.run = (check.Range{}); s.region != nil && !a.counts && a.site >= int(uses) && len(others) < maxOtherRegions && s.find(s.start) == nil {
		others = append(others, s.binding())
	}
	if s.lanes != nil { // The region that it leaves may not be among the others.
		*s.lanes = laneRegions{}
	}
	*s = site{use: a.use, listed: true, others: others, lanes: s.lanes, fragments: s.fragments, lastAddress: s.lastAddress, lastValue: s.lastValue}
	return s
}

func (w *warp) bindGlobal(a *access, lane int, address uint64) {
	r, err := w.worker.launch.find(address)
	if err != nil {
		w.fail(lane, driver.ErrIllegalAddress, "illegal %s at %#x: %v", a.String(), address, err)
	}
	offset := address - r.Base
	switch {
	case a.size > r.Size+r.Padding-offset:
		w.fail(lane, driver.ErrIllegalAddress, "out-of-bounds %s at %#x: %s", a.String(), address, overrun(offset, r.Size, r.Name))
	case a.writes && r.ReadOnly:
		w.fail(lane, driver.ErrIllegalAddress, "illegal %s at %#x: %s is read-only", a.String(), address, r.Name)
	case offset+a.size > r.Size && w.isNews(check.HazardPadding):
		w.warn(lane, "out-of-bounds %s at %#x: %s", a.String(), address, overrun(offset, r.Size, r.Name))
	}
	if t := &w.worker.touched; w.worker.sites[a.site].region != r && len(t.witnesses) < maxWitnesses {
		t.witnesses = append(t.witnesses, witness{w.position(lane), r, a.use})
	}
	w.worker.touched.noteRegion(a, r)
	if !a.counts && w.worker.isCounted(r) {
		w.worker.stopCounting()
	}
	s := w.rebound(a)
	s.space, s.region, s.origin, s.written = space.Global, r, -r.Shift, r.WrittenMap()
	if r.Size >= a.size {
		s.start, s.room = r.Base, r.Size-a.size+1
	}
}

func overrun(offset, size uint64, name string) string {
	return fmt.Sprintf("it is at offset %d of %s, which has %d bytes", int64(offset), name, size)
}

// sharedOwner returns the block that a shared::cluster address points into, and the
// address in that block.
func (w *warp) sharedOwner(lane int, address uint64) (*block, uint64) {
	blocks, tag := w.block.cluster.blocks, address>>space.RankShift
	switch {
	case tag == 0:
		return w.block, address
	case tag > uint64(len(blocks)):
		w.fail(lane, driver.ErrIllegalAddress, "out-of-bounds shared address %#x: it is in none of the cluster's %d blocks", address, len(blocks))
	case blocks[tag-1].liveWarps == 0:
		w.fail(lane, driver.ErrIllegalAddress, "shared address %#x is in block %s, which has exited", address, check.DimText(blocks[tag-1].id))
	}
	return blocks[tag-1], address & (1<<space.RankShift - 1)
}

// sharedVariable returns the extent of the variable that holds an access.
func (w *warp) sharedVariable(a *access, lane int, address uint64) check.Range {
	v := w.worker.kernel.shared.Nearest(address, uint64(len(w.block.shared)))
	if address < v.Start || address >= v.End || a.size > v.End-address {
		w.fail(lane, driver.ErrIllegalAddress, "out-of-bounds %s at shared address %#x: %s", a.String(), address, overrun(address-v.Start, v.End-v.Start, v.Name))
	}
	return v.Range
}

func (w *warp) localMemory(a *access, lane int, address uint64) raw.Address {
	var top uint64
	if w.stack != nil {
		top = uint64(w.stack.top[lane])
	}
	if address >= top || a.size > top-address {
		w.fail(lane, driver.ErrIllegalAddress, "out-of-bounds %s at local address %#x: the thread's live frames end at %#x", a.String(), address, top)
	}
	if a.reads && a.writes {
		w.fail(lane, driver.ErrInvalidAddressSpace, "%s at local address %#x: atomics need global or shared memory", a.String(), address)
	}
	return w.stack.at(lane, uint32(address))
}

func (w *warp) parameterMemory(a *access, lane int, address uint64) raw.Address {
	args := w.worker.args
	if size := uint64(len(args)); address >= size || a.size > size-address {
		w.fail(lane, driver.ErrIllegalAddress, "out-of-bounds %s: %s", a.String(), overrun(address, size, "the kernel's parameter space"))
	}
	if a.writes {
		w.fail(lane, driver.ErrInvalidAddressSpace, "illegal %s: a kernel's parameters are read-only", a.String())
	}
	return raw.AddressOf(args[address:])
}

func (w *warp) sharedPlace(address uint64) string {
	v := w.worker.kernel.shared.Nearest(address, uint64(len(w.block.shared)))
	return fmt.Sprintf("byte %d of %s", address-v.Start, v.Name)
}
