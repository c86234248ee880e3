package emu

import (
	"errors"
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu/heap"
	"github.com/cuasync/cuasync/internal/driver/emu/order"
	"github.com/cuasync/cuasync/internal/driver/hostmem"
	"github.com/cuasync/cuasync/internal/kernel/check"
)

// granule is the driver's alignment and padding.
const granule = 256

type blockKind uint8

const (
	deviceBlock  = blockKind(driver.DeviceMemory)
	pinnedBlock  = blockKind(driver.PinnedMemory)
	managedBlock = blockKind(driver.ManagedMemory)
)

const (
	registeredBlock    blockKind = managedBlock + 1 + iota
	globalBlock                  // a module's variable
	managedGlobalBlock           // a module's .managed variable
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
	heap.Span
	kind       blockKind
	freedAt    order.Tick // zero while it is alive
	used       bool       // a kernel or a transfer has named it
	sharedWith DeviceSet
	region     check.Region
	history    *order.History // nil until an operation touches it
}

// place finds an address for a block.
func (d *Driver) place(b *block) error {
	stale, err := d.heap.Place(b, &b.Span, b.kind.String(), !b.kind.hostVisible() && d.options.Checks != NoChecks)
	if err != nil {
		return err
	}
	for _, unmapped := range stale {
		unmapped.freedAt = d.tick()
	}
	b.activate()
	return nil
}

// activate follows the choice of a block's address.
func (b *block) activate() {
	b.region = check.Region{Base: b.Base, Size: b.Size, Padding: b.Extent - b.Size, Shift: b.Shift, Name: b.kind.String()}
	if d := b.context.d; d.seeded != nil && b.kind.hostVisible() {
		d.seeded.hostCanWatch = true
		d.offerTurn() // A stream that is ready already may get work that the host watches for.
	}
}

func (d *Driver) historyAt(address uint64) *order.History {
	b, _ := d.heap.Lookup(address)
	if b == nil {
		return nil
	}
	if b.history == nil {
		b.history = &order.History{Range: check.Range{Start: b.Base, End: b.Base + b.Extent}, Name: b, HostVisible: b.kind.hostVisible()}
	}
	return b.history
}

// memory returns the bytes of a range in a block, or of pageable memory for nil.
func (b *block) memory(address, size uint64) []byte {
	if b != nil {
		address += b.Shift
	}
	return hostmem.Bytes(address, size)
}

// charge is how much of a device's capacity the block takes.
func (b *block) charge() uint64 { return heap.RoundUp(b.Size, granule) }

func (b *block) String() string { return fmt.Sprintf("%v of %d bytes at %#x", b.kind, b.Size, b.Base) }

// onHost reports whether a block, or pageable memory for nil, is host memory.
func (b *block) onHost() bool { return b == nil || b.kind == pinnedBlock || b.kind == registeredBlock }

// aliveFor reports whether work submitted at some time may use the block. A
// kernel's free, unlike the host's, waits for nothing.
func (b *block) aliveFor(submitted order.Tick) bool {
	return b.freedAt == 0 || b.freedAt > submitted && b.kind != heapBlock
}

// resolve returns the block that a kernel may touch at address, or else says
// what is there.
func (d *Driver) resolve(o *op, address uint64) (*block, error) {
	c := o.stream.context
	b, ours := d.heap.Lookup(address)
	switch {
	case !ours:
		for _, b := range d.draining {
			if address-b.Base < b.Extent && b.aliveFor(o.SubmittedAt) {
				return b, nil
			}
		}
		return nil, d.describeForeign(address)
	case b == nil:
		return nil, errors.New("it is in no live allocation")
	case address-b.Base >= b.Extent:
		return nil, d.describeOverrun(b, address)
	case !b.aliveFor(o.SubmittedAt):
		return nil, fmt.Errorf("it is %d bytes into %v, which was freed", address-b.Base, b)
	case !b.kind.hostVisible() && b.context.device != c.device && !c.peers[b.context.Ordinal()] && !b.sharedWith[c.Ordinal()]:
		return nil, fmt.Errorf("it is in %v on device %d, and the kernel runs on device %d", b, b.context.Ordinal(), c.Ordinal())
	}
	return b, nil
}

// describeOverrun explains an address in the gap after b.
func (d *Driver) describeOverrun(b *block, address uint64) error {
	past := address - b.Base - b.Size
	if next, _ := d.heap.Lookup(heap.RoundUp(address, granule)); next != nil && next != b && next.freedAt == 0 {
		return fmt.Errorf("it is out of bounds, %d bytes before %v", next.Base-address, next)
	}
	return fmt.Errorf("it is out of bounds, %d bytes past the end of %v", past, b)
}

// describeForeign explains an address outside all areas.
func (d *Driver) describeForeign(address uint64) error {
	if address < hostmem.PageBytes {
		return errors.New("it is null, or an offset from null")
	}
	if b, _ := d.heap.Lookup(heap.RoundUp(address, granule)); b != nil && b.freedAt == 0 && b.kind != registeredBlock {
		return fmt.Errorf("it is out of bounds, %d bytes before %v", b.Base-address, b)
	}
	if b := d.heap.RegisteredBefore(address); b != nil && address-b.Base-b.Size < granule {
		return fmt.Errorf("it is in unregistered host memory, %d bytes past the end of %v", address-b.Base-b.Size, b)
	}
	if hostmem.Mapped(address, 1) && !d.heap.Hidden(address, 1) {
		return errors.New("it is in unregistered host memory; register it or copy it to the device")
	}
	return errors.New("it is in no allocation or registered range")
}
