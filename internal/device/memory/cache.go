package memory

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/cuasync/cuasync/internal/driver"
)

const (
	// granule is the driver's own unit of allocation.
	granule = 256
	// There are 1<<classBits sizes for each power of two, so at most an eighth is wasted.
	classBits = 3
)

// class is a set of driver allocations that can stand in for each other.
type class struct {
	kind driver.MemoryKind
	size uint64
}

// key tells apart the classes whose sizes have been rounded up.
func (c class) key() uint64 { return c.size&^(granule-1) | uint64(c.kind) }

func roundUp(bytes uint64) uint64 {
	step := max(granule, uint64(1)<<max(bits.Len64(bytes)-1-classBits, 0))
	return max((bytes+step-1)&^(step-1), bytes) // The sum may overflow.
}

// chunk is a driver allocation. One with no address has been given back to a driver
// that defers frees itself, and only counts towards the bound.
type chunk struct {
	class
	ptr driver.Ptr
}

// deferred is a freed chunk that anyone may have once its epoch has passed. Until then
// its user may, if it has one: that was the only stream with unfinished work.
type deferred struct {
	chunk
	epoch uint64
	user  User
}

// shelf has the freed chunks of one class.
type shelf struct {
	ready    []chunk
	deferred [reaches][]deferred // oldest first
}

// cache has a pool's freed chunks, and makes no driver call. A stream frees into one
// shard and looks there first, so threads with streams of their own share no lock.
type cache struct {
	epochs *Epochs
	reuses bool // Otherwise all chunks lie on one shelf.

	readyBytes    atomic.Int64
	deferredBytes [reaches]atomic.Int64
	shards        [shards]cacheShard
}

type cacheShard struct {
	mu      sync.Mutex
	shelves map[uint64]*shelf // by class
	used    atomic.Bool
	_       cpu.CacheLinePad
}

// put adds a chunk, which is ready if no work can be using it.
func (c *cache) put(by User, entry deferred, r Reach, ready bool) {
	key, shard := entry.key(), &c.shards[by%shards]
	if !c.reuses {
		key = 0
	}
	shard.mu.Lock()
	defer shard.mu.Unlock()
	s := shard.shelves[key]
	if s == nil {
		if shard.shelves == nil {
			shard.shelves = map[uint64]*shelf{}
			shard.used.Store(true)
		}
		s = new(shelf)
		shard.shelves[key] = s
	}
	if ready {
		c.makeReady(s, entry.chunk)
		return
	}
	entry.epoch = c.epochs.current.Load()
	s.deferred[r] = append(s.deferred[r], entry)
	c.deferredBytes[r].Add(entry.charge())
}

// charge is what a chunk counts as, so that very many tiny ones are bounded too.
func (c class) charge() int64 { return int64(max(c.size, granule)) }

func (c *cache) makeReady(s *shelf, item chunk) {
	if item.ptr != 0 {
		s.ready = append(s.ready, item)
		c.readyBytes.Add(item.charge())
	}
}

// ripen moves on a shelf's chunks whose epoch has passed.
func (c *cache) ripen(s *shelf) {
	for r, list := range &s.deferred {
		for passed := c.epochs.passed(Reach(r)); len(list) > 0 && list[0].epoch <= passed; list = list[1:] {
			c.makeReady(s, list[0].chunk)
			c.deferredBytes[r].Add(-list[0].charge())
		}
		s.deferred[r] = list
	}
}

// take finds a chunk that the user may have now. It also reports for which reaches more
// chunks of the class are deferred than ready. Were their epoch ended only once none is
// ready, the cache would grow by what is allocated meanwhile, again and again.
func (c *cache) take(want class, by User) (item chunk, scarce [reaches]bool) {
	for i := User(0); i < shards && item.ptr == 0; i++ {
		shard := &c.shards[(by+i)%shards]
		if !shard.used.Load() {
			continue
		}
		shard.mu.Lock()
		if s := shard.shelves[want.key()]; s != nil {
			item = c.takeFrom(s, by, &scarce)
		}
		shard.mu.Unlock()
	}
	return item, scarce
}

func (c *cache) takeFrom(s *shelf, by User, scarce *[reaches]bool) (item chunk) {
	if own, last := s.deferred[Issued], len(s.deferred[Issued])-1; last >= 0 && by != 0 && own[last].user == by {
		s.deferred[Issued] = own[:last]
		c.deferredBytes[Issued].Add(-own[last].charge())
		return own[last].chunk
	}
	c.ripen(s)
	if last := len(s.ready) - 1; last >= 0 {
		item, s.ready = s.ready[last], s.ready[:last]
		c.readyBytes.Add(-item.charge())
	}
	for r, list := range &s.deferred {
		scarce[r] = scarce[r] || len(list) > len(s.ready)
	}
	return item
}

// visit calls f for each shelf, under its lock, after ripening it.
func (c *cache) visit(f func(*shelf)) {
	for i := range c.shards {
		shard := &c.shards[i]
		shard.mu.Lock()
		for _, s := range shard.shelves {
			c.ripen(s)
			f(s)
		}
		shard.mu.Unlock()
	}
}

// ripenAll brings the counts of bytes up to date.
func (c *cache) ripenAll() { c.visit(func(*shelf) {}) }

// removeReady takes out the ready chunks, for the caller to free. They still count as
// ready until it calls forget.
func (c *cache) removeReady() (chunks []chunk) {
	c.visit(func(s *shelf) { chunks, s.ready = append(chunks, s.ready...), nil })
	return chunks
}

func (c *cache) forget(item chunk) { c.readyBytes.Add(-item.charge()) }

// abandonDeferred makes every chunk ready, when the device has no more work.
func (c *cache) abandonDeferred() {
	c.visit(func(s *shelf) {
		for r, list := range &s.deferred {
			for _, entry := range list {
				c.makeReady(s, entry.chunk)
				c.deferredBytes[r].Add(-entry.charge())
			}
			s.deferred[r] = nil
		}
	})
}

// deferredUpTo is the size of the chunks that wait for work of a reach, or of a shorter one.
func (c *cache) deferredUpTo(last Reach) (sum int64) {
	for r := range last + 1 {
		sum += c.deferredBytes[r].Load()
	}
	return sum
}
