package emu

import (
	"errors"
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu/hostfault"
	"github.com/cuasync/cuasync/internal/driver/hostmem"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

type blockKind uint8

const (
	deviceBlock  = blockKind(driver.DeviceMemory)
	pinnedBlock  = blockKind(driver.PinnedMemory)
	managedBlock = blockKind(driver.ManagedMemory)
)

const (
	registeredBlock    blockKind = managedBlock + 1 + iota
	globalBlock                  // a module's variable
	managedGlobalBlock           // a variable of a module that has managed ones
	heapBlock                    // from a kernel's malloc
)

var blockNames = [...]string{
	deviceBlock:        "a device allocation",
	pinnedBlock:        "a pinned allocation",
	managedBlock:       "a managed allocation",
	registeredBlock:    "a registered range",
	globalBlock:        "a module variable",
	managedGlobalBlock: "a module variable",
	heapBlock:          "a malloc block",
}

func (k blockKind) String() string { return blockNames[k] }

// hostVisible reports whether the host may touch the kind directly.
func (k blockKind) hostVisible() bool {
	return k == pinnedBlock || k == managedBlock || k == registeredBlock || k == managedGlobalBlock
}

// block is an allocation or a registered range.
type block struct {
	owned
	kind       blockKind
	base, size uint64
	extent     uint64 // what a kernel can reach: the size, with its padding
	freedAt    tick   // zero while it is alive
	used       bool   // a kernel or a transfer has named it
	sharedWith DeviceSet
	region     simt.Region
	entry      hostfault.Entry // if it is hidden from the host

	history  []access // oldest first
	listedAt tick     // the last operation that touched it
}

// charge is how much of a device's capacity the block takes.
func (b *block) charge() uint64 { return roundUp(b.size, granule) }

func (b *block) String() string { return fmt.Sprintf("%v of %d bytes at %#x", b.kind, b.size, b.base) }

// onHost reports whether a block, or pageable memory for nil, is host memory.
func (b *block) onHost() bool { return b == nil || b.kind == pinnedBlock || b.kind == registeredBlock }

// aliveFor reports whether work submitted at some time may use the block. A
// kernel's free, unlike the host's, waits for nothing.
func (b *block) aliveFor(submitted tick) bool {
	return b.freedAt == 0 || b.freedAt > submitted && b.kind != heapBlock
}

// resolve returns the block that a kernel may touch at address, or else says
// what is there.
func (d *Driver) resolve(o *op, address uint64) (*block, error) {
	c := o.stream.context
	b, ours := d.lookup(address)
	switch {
	case !ours:
		for _, b := range d.draining {
			if address-b.base < b.extent && b.aliveFor(o.submittedAt) {
				return b, nil
			}
		}
		return nil, d.describeForeign(address)
	case b == nil:
		return nil, errors.New("it is in no live allocation")
	case address-b.base >= b.extent:
		return nil, d.describeOverrun(b, address)
	case !b.aliveFor(o.submittedAt):
		return nil, fmt.Errorf("it is %d bytes into %v, which was freed", address-b.base, b)
	case !b.kind.hostVisible() && b.context.device != c.device && !c.peers[b.context.Ordinal()] && !b.sharedWith[c.Ordinal()]:
		return nil, fmt.Errorf("it is in %v on device %d, and the kernel runs on device %d", b, b.context.Ordinal(), c.Ordinal())
	}
	return b, nil
}

// describeOverrun explains an address in the gap after b.
func (d *Driver) describeOverrun(b *block, address uint64) error {
	past := address - b.base - b.size
	if next, _ := d.lookup(roundUp(address, granule)); next != nil && next != b && next.freedAt == 0 {
		return fmt.Errorf("it is out of bounds, %d bytes before %v", next.base-address, next)
	}
	return fmt.Errorf("it is out of bounds, %d bytes past the end of %v", past, b)
}

// describeForeign explains an address outside all areas.
func (d *Driver) describeForeign(address uint64) error {
	if address < hostmem.PageBytes {
		return errors.New("it is null, or an offset from null")
	}
	if b, _ := d.lookup(roundUp(address, granule)); b != nil && b.freedAt == 0 && b.kind != registeredBlock {
		return fmt.Errorf("it is out of bounds, %d bytes before %v", b.base-address, b)
	}
	if i := d.search(address); i > 0 {
		if b := d.areas[i-1].blocks[0]; b != nil && b.kind == registeredBlock && address-b.base-b.size < granule {
			return fmt.Errorf("it is in unregistered host memory, %d bytes past the end of %v", address-b.base-b.size, b)
		}
	}
	if hostmem.Mapped(address, 1) && !d.inArena(address, 1) {
		return errors.New("it is in unregistered host memory; register it or copy it to the device")
	}
	return errors.New("it is in no allocation or registered range")
}
