package access

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// Warp is the memory that one warp can reach.
type Warp struct {
	raw.Registers // of the running function
	Checker       *Checker
	Local         *Local // nil until the warp needs a stack
	block         *Block
	owner         Owner
}

// NewWarp returns one with no registers and no local memory yet.
func NewWarp(c *Checker, b *Block, o Owner) Warp {
	return Warp{Checker: c, block: b, owner: o}
}

// Owner is the warp as its scheduler has it. A check that passes calls it only at a site's first
// access to a region, or for the memory of another block.
type Owner interface {
	// Position returns where a lane is.
	Position(lane int) check.Position
	// Fail ends the launch with a fault, and does not return.
	Fail(lane int, code driver.Code, format string, args ...any)
	// IsNews reports whether a hazard is to be passed to Warn.
	IsNews(check.Hazard) bool
	Warn(lane int, format string, args ...any)
	// Peer returns the block that a shared::cluster address points into, and the address in that block.
	Peer(lane int, address uint64) (*Block, uint64)
}

// Block is a thread block's shared memory. It is laid out as vector.Block.
type Block struct {
	Shared []byte       // indexed by shared address
	Races  *check.Races // nil unless it is watched for races
}

// MarkWritten records a write that is ordered by means that are not watched.
func (b *Block) MarkWritten(address, size uint64) {
	if b.Races != nil {
		b.Races.MarkWritten(address, size)
	}
}

// Local is the local memory of a warp's threads, each of which has a stack. Local addresses count
// from the bottom of the stack, which grows upwards, so an overrun of the newest frame and a
// pointer into a dead one are both out of bounds. The zero value has no room.
type Local struct {
	Top    [ir.WarpSize]uint32 // the end of each lane's live frames
	memory []byte              // stride bytes for each lane
	stride uint32
}

// Extent returns where lane 0's stack is, and how far each next one is. Both change with [Local.Reserve].
func (s *Local) Extent() (start raw.Address, stride uint32) { return raw.AddressOf(s.memory), s.stride }

// At returns where a local address of a lane is. It checks nothing.
func (s *Local) At(lane int, address uint32) raw.Address {
	return raw.AddressOf(s.memory) + raw.Address(lane)*raw.Address(s.stride) + raw.Address(address)
}

// holds reports whether a plain access is aligned and inside a lane's live frames.
func (s *Local) holds(lane int, address uint64, a *Spec) bool {
	return s != nil && address < space.MaxStackBytes && address+a.Size <= uint64(s.Top[lane]) && address&(a.Align-1) == 0 && (!a.Reads || !a.Writes)
}

// Reserve gives each lane's stack room for so many bytes, which may move them.
func (s *Local) Reserve(bytes uint32) {
	if bytes <= s.stride {
		return
	}
	stride := uint32(space.AlignUp(uint64(max(bytes, 2*s.stride)), raw.CacheLineBytes))
	memory := make([]byte, stride*ir.WarpSize)
	for lane := range uint32(ir.WarpSize) {
		copy(memory[lane*stride:], s.memory[lane*s.stride:][:s.stride])
	}
	s.memory, s.stride = memory, stride
}
