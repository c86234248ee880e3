package access

import (
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// Memory is the global memory that a launch may touch. Its methods are called
// from several goroutines. A region that Find has returned must stay mapped until
// the launch ends.
type Memory interface {
	// Find returns the region that holds an address, padding included, or else an
	// error that says what is there instead.
	Find(address uint64) (*check.Region, error)
	// Malloc and Free serve the device's heap. Malloc returns 0 when that is full.
	Malloc(bytes uint64) uint64
	Free(address uint64) error
}

// Checker is what one goroutine keeps in order to check the accesses of one kernel. It serves
// launch after launch, each between [Checker.Begin] and [Checker.End].
type Checker struct {
	// These four are laid out as in vector.Worker.
	args       []byte // a copy of the launch's, aligned
	sites      []site
	backlogged int
	backlog    [backlogRuns]backloggedRun

	memory Memory
	layout *space.SharedLayout

	bound         []*site // the sites used in this launch
	touched       touched
	footprint     Footprint // for launches that do not ask for theirs
	counting      []*site   // those with counts
	countsInPlace bool
	fences        uint32

	windows  *Windows // nil unless compiled code runs
	marks    map[markedMemory]*native.Marks
	drained  []check.Range // these two only keep their storage
	memories []markedMemory

	hosts [ir.WarpSize]raw.Address
}

// ReservedSites is the first number that an instruction's site may have. Those below it serve [Warp.Bytes].
const ReservedSites = int(uses)

// NewChecker returns one for a kernel whose sites have numbers below sites.
func NewChecker(sites, argumentBytes int, shared *space.SharedLayout) Checker {
	return Checker{sites: make([]site, sites), args: make([]byte, argumentBytes), layout: shared}
}

// Begin starts a launch, and copies its arguments.
func (c *Checker) Begin(memory Memory, args []byte) {
	c.memory, c.countsInPlace, c.windows = memory, false, nil
	copy(c.args, args)
}

// End follows the goroutine's last access of a launch. What it has touched waits for [Checker.Collect].
func (c *Checker) End() {
	c.releaseSites()
	c.memory = nil
}

// Args returns the kernel's arguments. They stay at one address, and must not be changed.
func (c *Checker) Args() []byte { return c.args }

// IsConstant reports whether a global address is in constant memory.
func (c *Checker) IsConstant(address uint64) bool {
	r, err := c.memory.Find(address)
	return err == nil && r.ReadOnly
}

// Fence orders the goroutine's memory accesses as other cores see them. On arm64 it
// takes a release followed by an acquire.
func (c *Checker) Fence() {
	c.StopCounting()
	atomic.AddUint32(&c.fences, 1)
	atomic.LoadUint32(&c.fences)
}

// KernelFence is [Checker.Fence] for a fence instruction, which the footprint records.
func (c *Checker) KernelFence() {
	c.touched.fenced = true
	c.Fence()
}

// Malloc allocates on the device's heap. It returns 0 if that is full.
func (c *Checker) Malloc(bytes uint64) uint64 {
	c.changeHeap()
	return c.memory.Malloc(bytes)
}

// Free gives back what malloc has returned.
func (c *Checker) Free(address uint64) error {
	err := c.memory.Free(address)
	c.changeHeap()
	return err
}

// changeHeap accounts for an address that gets a new owner. The heap orders that owner
// after the last, and what the sites know of the address no longer holds.
func (c *Checker) changeHeap() {
	c.touched.fenced = true
	c.releaseSites()
}
