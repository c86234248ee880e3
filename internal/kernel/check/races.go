package check

import "github.com/cuasync/cuasync/internal/kernel/ir"

// Races watches one block's shared memory for races, and for reads of bytes
// that the block has not written.
//
// It stamps each access with a clock that ticks at every synchronization. Two
// threads' accesses are ordered if a chain of barriers, warp collectives or
// signals leads from the warp of one to the warp of the other. Every atomic or
// volatile write may send a signal, but only a read that polls, an atomic whose
// result is used, or an mbarrier receives one. All signals count as one channel.
// That can hide a race, but never invents one.
type Races struct {
	cells       []cell  // one for each word
	written     []uint8 // for each word, a bit for each byte
	repeats     []repeats
	clock       uint32
	lastBarrier uint32 // the clock at the last barrier of the whole block
	known       [maxWarps]horizon
	signals     horizon
	named       [namedBarriers]horizon
}

// A block's limits.
const (
	warpSize      = ir.WarpSize
	maxWarps      = 32
	namedBarriers = 16
)

// horizon holds, for each warp, the clock before which its accesses are ordered.
type horizon [maxWarps]uint32

func (h *horizon) merge(other *horizon) {
	for i := range h {
		h[i] = max(h[i], other[i])
	}
}

// cell remembers the last write that changed a word, and its last reads by two threads.
type cell struct {
	write    stamp
	reads    [2]stamp
	repeats  int32 // one more than an index in Races.repeats, or zero
	repeated bool  // those repeats are of this write
}

// repeats is the threads that have stored a word's value again, with the clock of each
// warp's first such store. Blocks often have every thread store the same value, and
// then a reader need follow only one of them.
type repeats [maxWarps]struct {
	lanes ir.Mask
	clock uint32
}

type stamp struct {
	clock  uint32
	line   int32
	thread uint16
	bytes  uint8 // a bit for each byte; zero if there is no access
	kind   Kind
}

// Kind says which unordered accesses an access may meet without a race.
type Kind uint8

// The kinds.
const (
	PlainAccess   Kind = iota
	repeatedStore      // it left memory unchanged
	VolatileStore
	// The rest may meet each other.
	TestedLoad // a volatile one that decides a branch, as a look at a shared bound does
	AtomicAccess
	PollingAtomic // as takes a lock, which a volatile store may give back
)

// mayMeet reports whether two accesses to one byte need no order.
func mayMeet(before, now stamp) bool {
	switch low, high := min(before.kind, now.kind), max(before.kind, now.kind); {
	case before.kind == repeatedStore:
		return before.thread/warpSize == now.thread/warpSize
	case low == VolatileStore:
		// Threads may race to store with one instruction, and let any of them win.
		return high == PollingAtomic || high == VolatileStore && before.line == now.line
	default:
		return low >= TestedLoad
	}
}

// NewRaces returns a detector for some bytes of shared memory.
func NewRaces(bytes int) *Races {
	words := bytes/wordBytes + 1
	return &Races{cells: make([]cell, words), written: make([]uint8, words)}
}

// Reset turns to a new block.
func (d *Races) Reset() {
	clear(d.cells)
	clear(d.written)
	*d = Races{cells: d.cells, written: d.written, repeats: d.repeats[:0]}
}

// bytesIn returns a bit for each byte of the word at an index that a range covers.
func bytesIn(word, start, end uint64) uint8 {
	first := word * wordBytes
	return 1<<(min(end-first, wordBytes)&7) - 1<<((max(start, first)-first)&7)
}

// MarkWritten records a write that is ordered by means that are not watched.
func (d *Races) MarkWritten(address, size uint64) {
	first, last := address/wordBytes, (address+size-1)/wordBytes
	written := d.written
	written[first] |= bytesIn(first, address, address+size)
	written[last] |= bytesIn(last, address, address+size)
	for word := first + 1; word < last; word++ {
		written[word] = 1<<wordBytes - 1
	}
}

// Access is one thread's access to shared memory.
type Access struct {
	Address, Size uint64
	Thread        int // in its block
	Line          int32
	Kind          Kind
	// Writes is set for a store, and Unchanged too if that leaves memory as it is.
	Writes, Unchanged bool
}

// Race is an earlier access that nothing orders before the one at hand.
type Race struct {
	Found, Wrote bool
	Thread       int
	Line         int32
}

// Check records an access, and returns its first race, and whether the block has written any of
// its bytes. A store that leaves memory unchanged conflicts with nothing before it, and after it
// only with a store that changes the value.
func (d *Races) Check(a *Access) (race Race, initialized bool) {
	address := a.Address
	now := stamp{clock: d.clock, line: a.Line, thread: uint16(a.Thread), kind: a.Kind}
	found := func(other stamp, wrote bool) {
		if !race.Found {
			race = Race{true, wrote || other.kind == repeatedStore, int(other.thread), other.line}
		}
	}
	var written uint8
	for word := address / wordBytes; word*wordBytes < address+a.Size; word++ {
		c := &d.cells[word]
		now.bytes = bytesIn(word, address, address+a.Size)
		written |= d.written[word] & now.bytes
		if a.Unchanged && d.written[word]&now.bytes == now.bytes {
			d.noteRepeat(c, now)
			continue
		}
		if d.conflict(c.write, now) && !d.followsRepeat(c, now) {
			found(c.write, true)
		}
		if !a.Writes {
			c.noteRead(now)
			continue
		}
		for _, read := range &c.reads {
			if d.conflict(read, now) {
				found(read, false)
			}
		}
		c.write, c.repeated = now, false
		d.written[word] |= now.bytes
	}
	return race, written != 0
}

// noteRepeat records a store that left a word unchanged. It depends on the value
// that it found as a read does, so it is kept among the reads.
func (d *Races) noteRepeat(c *cell, now stamp) {
	if now.kind == PlainAccess {
		now.kind = repeatedStore
		c.noteRead(now)
	}
	if c.write.clock < d.lastBarrier || c.write.bytes&now.bytes == 0 || c.write.thread == now.thread {
		return
	}
	if c.repeats == 0 {
		d.repeats = append(d.repeats, repeats{})
		c.repeats = int32(len(d.repeats))
	}
	r := &d.repeats[c.repeats-1]
	if !c.repeated {
		*r, c.repeated = repeats{}, true
	}
	own := &r[now.thread/warpSize]
	if own.lanes == 0 {
		own.clock = now.clock
	}
	own.lanes |= 1 << (now.thread % warpSize)
}

// followsRepeat reports whether an access is ordered after a repeat of a word's last write.
func (d *Races) followsRepeat(c *cell, now stamp) bool {
	if !c.repeated {
		return false
	}
	r, own := &d.repeats[c.repeats-1], now.thread/warpSize
	if r[own].lanes.Has(int(now.thread % warpSize)) {
		return true
	}
	for index := range r {
		if r[index].lanes != 0 && r[index].clock < d.known[own][index] {
			return true
		}
	}
	return false
}

// noteRead keeps readers from different warps where it can, as those are the last
// to become ordered.
func (c *cell) noteRead(now stamp) {
	newest, older := &c.reads[0], &c.reads[1]
	if newest.thread/warpSize != now.thread/warpSize || newest.thread != now.thread && (older.bytes == 0 || older.clock < newest.clock) {
		*older = *newest
	}
	*newest = now
}

func (d *Races) conflict(before, now stamp) bool {
	return before.clock >= d.lastBarrier && before.bytes&now.bytes != 0 && before.thread != now.thread &&
		before.clock >= d.known[now.thread/warpSize][before.thread/warpSize] && !mayMeet(before, now)
}

// SyncWarp notes that a warp's lanes are in step.
func (d *Races) SyncWarp(warp int) {
	d.clock++
	d.known[warp][warp] = d.clock
}

// release publishes a warp's accesses, and those that it knows of.
func (d *Races) release(warp int, to *horizon) {
	d.SyncWarp(warp)
	to.merge(&d.known[warp])
}

// Send notes that a warp may have sent a signal.
func (d *Races) Send(warp int) { d.release(warp, &d.signals) }

// Exchange notes that a warp may have sent and received signals.
func (d *Races) Exchange(warp int) {
	d.Send(warp)
	d.known[warp] = d.signals
}

// Arrive notes that a warp has arrived at a barrier.
func (d *Races) Arrive(warp int, barrier uint32) { d.release(warp, &d.named[barrier]) }

// Pass notes that a barrier for part of the block has let a warp go on.
func (d *Races) Pass(warp int, barrier uint32) { d.known[warp].merge(&d.named[barrier]) }

// SyncBlock orders everything so far before everything to come.
func (d *Races) SyncBlock() {
	d.clock++
	d.lastBarrier = d.clock
}
