package simt

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
)

// Block is one thread block. It is reused for block after block of the same shape, and
// only the goroutine of its worker may use it.
type Block struct {
	access.Block // It comes first, for package vector.

	id, size, grid driver.Dim
	cluster        *cluster
	rank           int
	warps          []*Warp
	liveWarps      int
	barriers       [namedBarriers]barrier
	barriersInUse  uint32 // a bit for each that some warp has arrived at
	worked         *Warp  // one that has exited just after executing workedAt
	workedAt       int32
	watchedUntil   int          // the worker's budget below which the watch ends at a barrier
	detector       *check.Races // kept for the next block that is watched
	inFlight       InFlight     // kept for the next block too
	attached       bool         // this block has used inFlight
}

// InFlight is a block's asynchronous copies and mbarriers, which package asynccopy keeps.
type InFlight interface {
	// Reset makes it fit for a new block.
	Reset()
	// Release is called when a barrier completes, with a bit for each warp that has arrived
	// at it, and for each that it lets go on.
	Release(arrived, released uint32)
	// Exit is called as the last thread of each warp exits.
	Exit(*Warp)
}

// InFlight returns the block's. It calls create if the block has none to reuse.
func (b *Block) InFlight(create func(*Block) InFlight) InFlight {
	if !b.attached {
		b.attach(create)
	}
	return b.inFlight
}

func (b *Block) attach(create func(*Block) InFlight) {
	if b.attached = true; b.inFlight == nil {
		b.inFlight = create(b)
	} else {
		b.inFlight.Reset()
	}
}

// ID is the block's coordinates in the grid.
func (b *Block) ID() driver.Dim { return b.id }

// Rank is the block's number in its cluster.
func (b *Block) Rank() int { return b.rank }

// Cluster returns the blocks of its cluster, by rank.
func (b *Block) Cluster() []*Block { return b.cluster.blocks }

// Warps returns how many warps the block has, and how many of them have a thread that has not exited.
func (b *Block) Warps() (all, live int) { return len(b.warps), b.liveWarps }

// cluster is the blocks that are always resident together, on one worker. A launch
// without clusters has clusters of one block.
type cluster struct {
	id         driver.Dim
	shape      shape
	blocks     []*Block
	warps      []*Warp // of all blocks, in the order of their turns
	liveBlocks int
	rounds     int  // that it has had
	progressed bool // some lane has advanced in this pass
	spent      bool // some warp has spent its fuel in this round
	waits      *clusterWaits
}

// shape is what decides whether a cluster can be reused.
type shape struct {
	block, cluster driver.Dim
	sharedEnd      uint64
}

// sharedSlack follows a block's shared memory, so that vector code may read whole
// rows near its end.
const sharedSlack = 256

func newCluster(wk *worker, s shape) *cluster {
	c := &cluster{shape: s}
	threads := s.block.Volume()
	for rank := range int(s.cluster.Volume()) {
		b := &Block{cluster: c, rank: rank}
		b.Shared = make([]byte, s.sharedEnd, s.sharedEnd+max(sharedSlack, native.SharedSlack))
		for index := range warpsFor(threads) {
			w := &Warp{worker: wk, block: b, index: index, frames: map[*Function]*frame{}}
			w.threads = ir.Mask(uint64(1)<<min(threads-uint64(index*ir.WarpSize), ir.WarpSize) - 1)
			w.Warp = access.NewWarp(&wk.checker, &b.Block, w)
			for lane := range ir.WarpSize {
				tid := coordinates(uint64(index*ir.WarpSize+lane), s.block)
				w.tid[0][lane], w.tid[1][lane], w.tid[2][lane] = tid.X, tid.Y, tid.Z
			}
			b.warps = append(b.warps, w)
		}
		c.blocks = append(c.blocks, b)
		c.warps = append(c.warps, b.warps...)
	}
	return c
}

func (c *cluster) start(id driver.Dim, watched bool) {
	c.id, c.liveBlocks, c.rounds, c.waits = id, len(c.blocks), 0, nil
	size := c.shape.cluster
	for rank, b := range c.blocks {
		in := coordinates(uint64(rank), size)
		b.start(driver.Dim{X: id.X*size.X + in.X, Y: id.Y*size.Y + in.Y, Z: id.Z*size.Z + in.Z}, watched)
		copy(c.warps[rank*len(b.warps):], b.warps) // A seed shuffles them.
	}
}

func (b *Block) start(id driver.Dim, watched bool) {
	b.size, b.grid = b.cluster.shape.block, b.warps[0].worker.launch.Grid
	b.id, b.liveWarps, b.attached, b.Races, b.worked = id, len(b.warps), false, nil, nil
	if b.barriersInUse != 0 {
		b.barriers, b.barriersInUse = [namedBarriers]barrier{}, 0
	}
	if b.clearShared(); watched && len(b.Shared) > 0 {
		b.watch()
	}
	for _, w := range b.warps {
		w.start()
	}
}

func (b *Block) clearShared() {
	if len(b.Shared) > 0 {
		clear(b.Shared[b.warps[0].worker.kernel.shared.Start():])
	}
}

// retire accounts for a warp whose last thread has exited.
func (b *Block) retire() {
	if b.liveWarps--; b.liveWarps > 0 {
		b.releaseWithoutExited()
		return
	}
	b.cluster.liveBlocks--
}

func (b *Block) liveThreads() (n int) {
	for _, w := range b.warps {
		n += w.live.Count()
	}
	return n
}

func (c *cluster) liveThreads() (n int) {
	for _, b := range c.blocks {
		n += b.liveThreads()
	}
	return n
}

// round gives turns to the warps until they finish, or one has spent its fuel, or
// they have had passesPerRound each.
func (c *cluster) round(wk *worker) {
	c.spent = false
	for pass := 0; pass < passesPerRound && c.liveBlocks > 0 && !c.spent; pass++ {
		if wk.random != nil {
			shuffle(wk.random, c.warps)
		}
		waiting := c.warps
		if c.progressed = false; wk.compiled != nil {
			if segment, ok := c.commonSegment(wk); ok {
				var next int
				pass, next = c.runTogether(wk, pass, segment)
				waiting = waiting[next:]
			}
		}
		for _, w := range waiting {
			if w.live != 0 && !w.held {
				wk.running = w
				w.turn()
			}
		}
		if !c.progressed {
			c.unstick()
		}
	}
}

func shuffle(random *rand.Rand, warps []*Warp) {
	random.Shuffle(len(warps), func(i, j int) { warps[i], warps[j] = warps[j], warps[i] })
}

// unstick handles a pass in which every lane was blocked. Nothing outside the
// cluster can unblock one, so unless an asynchronous operation completes or a
// wait times out, the kernel can never finish.
func (c *cluster) unstick() {
	if c.waits == nil || !c.waits.stuck(c) {
		c.failDeadlocked()
	}
}

// failDeadlocked blames a stalled lane if there is one, since those at a barrier
// are likely to be waiting for it.
func (c *cluster) failDeadlocked() {
	var waits []*check.Fault
	for _, state := range []pathState{stalled, atBarrier} {
		for _, b := range c.blocks {
			for _, w := range b.warps {
				waits = w.appendWaits(waits, state)
			}
		}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "deadlock: every thread is blocked, and this one %s", waits[0].Message)
	for _, other := range waits[1:min(len(waits), 4)] {
		fmt.Fprintf(&text, "; %v %s", other.Position, other.Message)
	}
	waits[0].Message = text.String()
	panic(waits[0])
}

// appendWaits describes the warp's paths in one state, except at lines that are
// described already.
func (w *Warp) appendWaits(waits []*check.Fault, state pathState) []*check.Fault {
	if w.active != 0 {
		w.divert(w.active, w.pc, atBarrier)
	}
	for _, p := range w.paths {
		if p.state != state {
			continue
		}
		w.enter(p.fn)
		if w.pc = p.pc; state == atBarrier {
			w.pc, p.why = p.pc-1, whyAtBarrier
		}
		f := w.fault(p.lanes.First(), driver.ErrLaunchFailed, "%s", p.why(w, p.lanes.First()))
		if !slices.ContainsFunc(waits, func(other *check.Fault) bool { return other.Line == f.Line }) {
			waits = append(waits, f)
		}
	}
	return waits
}
