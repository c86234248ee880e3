package device

import (
	"maps"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
)

const (
	// granule is the driver's own unit of allocation.
	granule = 256
	// There are 1<<classBits sizes for each power of two, so at most an eighth is wasted.
	classBits = 3
)

// chunk is a driver allocation. Chunks of one class can stand in for each other.
type (
	chunk struct {
		class
		ptr driver.Ptr
	}
	class struct {
		kind driver.MemoryKind
		size uint64
	}
)

// cached is a freed chunk. Anyone may have it once its epoch has passed. Until
// then stream may, if not nil: it was the only one with unfinished work.
type cached struct {
	ptr    driver.Ptr
	epoch  uint64
	stream *Stream
}

// shelf has the freed chunks of a class that wait for work of one reach.
type shelf struct {
	class
	reach reach
}

// memoryPool knows a device's live blocks and its freed chunks. It makes no
// driver call.
type memoryPool struct {
	pooled bool
	// unreturned is the size of what the program has freed and the driver has not.
	unreturned atomic.Int64

	mu          sync.Mutex
	live        map[driver.Ptr]*Block
	cache       map[shelf][]cached // oldest first
	cachedBytes uint64
	tensorMaps
}

func (p *memoryPool) init(pooled bool) {
	p.pooled, p.live, p.cache = pooled, map[driver.Ptr]*Block{}, map[shelf][]cached{}
}

func (p *memoryPool) roundUp(bytes uint64) uint64 {
	if !p.pooled {
		return bytes
	}
	step := max(granule, uint64(1)<<max(bits.Len64(bytes)-1-classBits, 0))
	return max((bytes+step-1)&^(step-1), bytes) // The sum may overflow.
}

// take finds a chunk that s may use now. Pending says that most of those left wait
// for their epoch. Were it passed only once none is ready, the cache would grow by
// what is allocated meanwhile, again and again.
func (p *memoryPool) take(want shelf, s *Stream, passed uint64) (c chunk, found, pending bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	list := p.cache[want]
	last := len(list) - 1
	switch {
	case last < 0:
		return c, false, false
	case list[last].epoch <= passed || list[last].stream == s:
		c.ptr, list[last], p.cache[want] = list[last].ptr, cached{}, list[:last]
	case list[0].epoch <= passed:
		c.ptr, list[0], p.cache[want] = list[0].ptr, cached{}, list[1:]
	default:
		return c, false, true
	}
	c.class = want.class
	p.cachedBytes -= want.size
	p.unreturned.Add(-int64(want.size))
	list = p.cache[want]
	return c, true, len(list) > 0 && list[len(list)/2].epoch > passed && list[len(list)-1].stream != s
}

// put returns the size of the cache.
func (p *memoryPool) put(k shelf, entry cached) uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cache[k] = append(p.cache[k], entry)
	p.cachedBytes += k.size
	p.unreturned.Add(int64(k.size))
	return p.cachedBytes
}

// remove takes chunks out of the cache, for the caller to free.
func (p *memoryPool) remove(chosen func(reach, cached) bool) (chunks []chunk) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for k, list := range p.cache {
		p.cache[k] = slices.DeleteFunc(list, func(entry cached) bool {
			if !chosen(k.reach, entry) {
				return false
			}
			chunks = append(chunks, chunk{k.class, entry.ptr})
			p.cachedBytes -= k.size
			return true
		})
	}
	return chunks
}

func (p *memoryPool) track(b *Block) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.live[b.ptr] = b
}

// untrack returns the blocks that end with b.
func (p *memoryPool) untrack(b *Block) []*Block {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.live, b.ptr)
	return p.dropTensorMaps(b)
}

func (p *memoryPool) blockAt(ptr driver.Ptr) *Block {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.live[ptr]
}

func (p *memoryPool) blocks() []*Block {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.live))
}
