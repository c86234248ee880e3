package memory

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/device/syncset"
	"github.com/cuasync/cuasync/internal/driver"
)

// Options configures a [Pool].
type Options struct {
	Driver  driver.Memory
	Info    *driver.Info
	Ordinal int
	// Reuse lets freed memory serve later allocations. Without it each free reaches the driver.
	Reuse bool
	// Lost is given the result of each driver call that has no caller to return to.
	Lost func(error)
}

// Pool has one device's allocations, and what has been freed of them.
type Pool struct {
	Options
	epochs *Epochs
	closed bool // guarded by the releaser's lock

	live  [shards]liveShard
	cache cache
	// forDriver has the blocks whose FreeInDriver waits for earlier work. Whoever removes one frees it.
	forDriver syncset.Set[*Block]

	liveBytes, peakBytes atomic.Uint64
	heldForDriver        atomic.Uint64 // the bytes whose FreeInDriver waits for held work
	hostVisible          atomic.Int64  // live blocks of pinned or managed memory
	trimming             atomic.Bool   // a release of the ready chunks is queued
}

type liveShard struct {
	mu     sync.Mutex
	blocks map[driver.Ptr]*Block
	_      cpu.CacheLinePad
}

// Block is one allocation, from its Alloc to its Free. Its memory may be reused, but the
// Block is not.
type Block struct {
	chunk
	pool  *Pool
	bytes uint64
	holds uint64 // the count of held operations when the block was made
	freed atomic.Bool
	flags atomic.Uint32
	// attached has the blocks that are freed with this one.
	attached atomic.Pointer[[]*Block]
}

// The flags of a block share a word, so that it fits in 64 bytes.
const (
	claimed = 1 << iota
	hidden
)

// Ptr is the block's address.
func (b *Block) Ptr() driver.Ptr { return b.ptr }

// Bytes is the size that was asked for.
func (b *Block) Bytes() uint64 { return b.bytes }

// Kind says where the block lives.
func (b *Block) Kind() driver.MemoryKind { return b.kind }

// Ordinal is the number of the block's device.
func (b *Block) Ordinal() int { return b.pool.Ordinal }

// Freed reports whether the block has been freed, or its pool closed.
func (b *Block) Freed() bool { return b.freed.Load() }

// Claim reports whether this is its first call. Package cuda gives a block one owner with it.
func (b *Block) Claim() bool { return b.flags.Or(claimed)&claimed == 0 }

// Attach makes the block the runtime's own, which [Block.Hidden] tells. It is freed with owner,
// or with its pool if owner is nil. Calls with one owner must not overlap.
func (b *Block) Attach(owner *Block) {
	b.flags.Or(hidden)
	if owner != nil {
		owner.attached.Store(new(append(owner.attachments(), b)))
	}
}

func (b *Block) attachments() []*Block {
	if list := b.attached.Load(); list != nil {
		return *list
	}
	return nil
}

// Hidden reports whether the block is the runtime's own, and so none of the program's leaks.
func (b *Block) Hidden() bool { return b.flags.Load()&hidden != 0 }

// NewPool returns an empty pool.
func (e *Epochs) NewPool(options Options) *Pool {
	p := &Pool{Options: options, epochs: e}
	p.cache.epochs, p.cache.reuses = e, options.Reuse
	for i := range p.live {
		p.live[i].blocks = map[driver.Ptr]*Block{}
	}
	return p
}

// Alloc returns uncleared memory for a stream, or else what to wait for before trying
// again. That happens when the deferred frees exceed their bound, or hold memory that
// the driver lacks. It is never work that is held for a token.
func (p *Pool) Alloc(kind driver.MemoryKind, bytes uint64, by User) (*Block, async.Awaitable, error) {
	holds := p.epochs.holds.Load()
	c, wait, err := p.obtain(class{kind, bytes}, by)
	if c.ptr == 0 {
		return nil, wait, err
	}
	b := &Block{chunk: c, pool: p, bytes: bytes, holds: holds}
	raise(&p.peakBytes, p.liveBytes.Add(bytes))
	if kind != driver.DeviceMemory {
		p.hostVisible.Add(1)
	}
	shard := p.shardOf(c.ptr)
	shard.mu.Lock()
	defer shard.mu.Unlock()
	shard.blocks[c.ptr] = b
	return b, nil, nil
}

func (p *Pool) obtain(needed class, by User) (c chunk, wait async.Awaitable, err error) {
	want := needed
	if p.Reuse {
		want.size = roundUp(needed.size)
		if c = p.reuse(want, by); c.ptr != 0 {
			return c, nil, nil
		}
	}
	if wait = p.holdBack(needed.kind); wait != nil {
		return c, wait, nil
	}
	// This is read first, as the releaser may finish while the driver refuses.
	hopeful := p.CachedBytes() > 0 || p.epochs.queued.Load() > 0
	c, err = p.fromDriver(want)
	if driver.CodeOf(err) != driver.ErrOutOfMemory {
		return c, nil, err
	}
	if hopeful && (needed.kind != driver.DeviceMemory || needed.size <= p.Info.MemoryBytes) {
		if wait = p.Reclaim(); wait != nil {
			return c, wait, nil
		}
	}
	if hopeful || want != needed {
		c, err = p.fromDriver(needed)
	}
	return c, nil, err
}

func (p *Pool) fromDriver(want class) (chunk, error) {
	ptr, err := p.Driver.Alloc(want.kind, want.size)
	if err != nil {
		return chunk{}, err
	}
	return chunk{want, ptr}, nil
}

func (p *Pool) reuse(want class, by User) chunk {
	c, scarce := p.cache.take(want, by)
	if c.ptr == 0 && scarce != [reaches]bool{} && p.epochs.Collect() {
		c, scarce = p.cache.take(want, by)
	}
	for r := range reaches {
		if scarce[r] {
			p.epochs.pursue(r)
		}
	}
	return c
}

// bound is how many bytes may be deferred.
func (p *Pool) bound() int64 { return int64(max(leastBound, 2*p.peakBytes.Load())) }

// overdrawn reports whether the frees that wait for work of a reach exceed their bound.
func (p *Pool) overdrawn(r Reach) bool {
	over := func() bool { return p.cache.deferredUpTo(r) > p.bound() }
	if !over() {
		return false
	}
	p.cache.ripenAll()
	return over()
}

// holdBack returns what an allocation waits for before it asks the driver for more.
func (p *Pool) holdBack(kind driver.MemoryKind) async.Awaitable {
	switch e := p.epochs; {
	case p.overdrawn(Issued):
		// The free that crossed the bound left this fence, so it follows no later work.
		if fence := e.pending(Issued); fence != nil {
			return fence
		}
	case !e.work.Held() && !e.inDoubt.Load() && p.overdrawn(All):
		return e.end(Issued) // What was held has been let go since.
	}
	// The host would be in trouble long before the driver refused it pinned or managed memory.
	if kind != driver.DeviceMemory && p.cache.readyBytes.Load() > max(p.bound(), int64(p.Info.MemoryBytes/cacheShare)) {
		return p.Reclaim()
	}
	return nil
}

func (p *Pool) shardOf(ptr driver.Ptr) *liveShard {
	const goldenRatio = 0x9E3779B97F4A7C15
	return &p.live[uint64(ptr)*goldenRatio>>56%shards]
}

// BlockAt returns the live block that starts at ptr, or nil.
func (p *Pool) BlockAt(ptr driver.Ptr) *Block {
	shard := p.shardOf(ptr)
	shard.mu.Lock()
	defer shard.mu.Unlock()
	return shard.blocks[ptr]
}

// Blocks returns the live blocks, in no order.
func (p *Pool) Blocks() (blocks []*Block) {
	for i := range p.live {
		shard := &p.live[i]
		shard.mu.Lock()
		for _, b := range shard.blocks {
			blocks = append(blocks, b)
		}
		shard.mu.Unlock()
	}
	return blocks
}

// HostVisible counts the live blocks of pinned or managed memory.
func (p *Pool) HostVisible() int { return int(p.hostVisible.Load()) }

// CachedBytes is the size of what the program has freed and the driver has not.
func (p *Pool) CachedBytes() uint64 {
	bytes := p.cache.readyBytes.Load() + p.cache.deferredUpTo(All)
	if p.freesAtOnce() {
		bytes -= p.cache.deferredBytes[Issued].Load()
	}
	return uint64(max(bytes, 0)) + p.heldForDriver.Load()
}

// HeldBytes is the part of that which waits for work that is held on the host.
func (p *Pool) HeldBytes() uint64 {
	return uint64(p.cache.deferredBytes[All].Load()) + p.heldForDriver.Load()
}
