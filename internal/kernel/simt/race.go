package simt

import "math"

// raceDetector watches one block's shared memory for races, and for reads of bytes
// that the block has not written.
//
// It stamps each access with a clock that ticks at every synchronization. Two
// threads' accesses are ordered if a chain of barriers, warp collectives or
// signals leads from the warp of one to the warp of the other. Every atomic or
// volatile write may send a signal, but only a read that polls, an atomic whose
// result is used, or an mbarrier receives one. All signals count as one channel.
// That can hide a race, but never invents one.
type raceDetector struct {
	cells       []cell  // one for each word
	written     []uint8 // for each word, a bit for each byte
	repeats     []repeats
	until       int // the worker's budget at which the watch may end
	clock       uint32
	lastBarrier uint32 // the clock at the last barrier of the whole block
	known       [maxBlockThreads / warpSize]horizon
	signals     horizon
	named       [namedBarriers]horizon
}

// horizon holds, for each warp, the clock before which its accesses are ordered.
type horizon [maxBlockThreads / warpSize]uint32

func (h *horizon) merge(other *horizon) {
	for i := range h {
		h[i] = max(h[i], other[i])
	}
}

// cell remembers the last write that changed a word, and its last reads by two threads.
type cell struct {
	write    stamp
	reads    [2]stamp
	repeats  int32 // one more than an index in raceDetector.repeats, or zero
	repeated bool  // those repeats are of this write
}

// repeats is the threads that have stored a word's value again, with the clock of each
// warp's first such store. Blocks often have every thread store the same value, and
// then a reader need follow only one of them.
type repeats [maxBlockThreads / warpSize]struct {
	lanes mask
	clock uint32
}

type stamp struct {
	clock  uint32
	line   int32
	thread uint16
	bytes  uint8 // a bit for each byte; zero if there is no access
	kind   accessKind
}

// accessKind says which unordered accesses an access may meet without a race.
type accessKind uint8

const (
	plainAccess   accessKind = iota
	repeatedStore            // it left memory unchanged
	volatileStore
	// The rest may meet each other.
	testedLoad // a volatile one that decides a branch, as a look at a shared bound does
	atomicAccess
	pollingAtomic // as takes a lock, which a volatile store may give back
)

// mayMeet reports whether two accesses to one byte need no order.
func mayMeet(before, now stamp) bool {
	switch low, high := min(before.kind, now.kind), max(before.kind, now.kind); {
	case before.kind == repeatedStore:
		return before.thread/warpSize == now.thread/warpSize
	case low == volatileStore:
		// Threads may race to store with one instruction, and let any of them win.
		return high == pollingAtomic || high == volatileStore && before.line == now.line
	default:
		return low >= testedLoad
	}
}

func (b *block) watch() {
	if b.detector == nil {
		words := len(b.shared)/wordBytes + 1
		b.detector = &raceDetector{cells: make([]cell, words), written: make([]uint8, words)}
	}
	d := b.detector
	clear(d.cells[sharedStart/wordBytes:])
	clear(d.written)
	*d = raceDetector{cells: d.cells, written: d.written, repeats: d.repeats[:0]}
	b.races = d
	wk := b.warps[0].worker
	wk.watchBudget -= len(d.cells) / 8
	switch l := wk.launch; {
	case l.sampling && !l.Strict:
		d.until = wk.watchBudget - sampledAccesses
	case l.Strict || wk.next == 0 || wk.next == l.count-1:
		d.until = math.MinInt
	default:
		d.until = wk.watchBudget - watchedAccesses
	}
}

// bytesIn returns a bit for each byte of the word at an index that a range covers.
func bytesIn(word, start, end uint64) uint8 {
	first := word * wordBytes
	return 1<<(min(end-first, wordBytes)&7) - 1<<((max(start, first)-first)&7)
}

// markWritten records a write that is ordered by means that are not watched.
func (b *block) markWritten(address, size uint64) {
	if b.races == nil {
		return
	}
	first, last := address/wordBytes, (address+size-1)/wordBytes
	written := b.races.written
	written[first] |= bytesIn(first, address, address+size)
	written[last] |= bytesIn(last, address, address+size)
	for word := first + 1; word < last; word++ {
		written[word] = 1<<wordBytes - 1
	}
}

// check looks at one lane's access. A store that leaves memory unchanged conflicts
// with nothing before it, and after it only with a store that changes the value.
func (d *raceDetector) check(w *warp, a *access, lane int, host hostAddress, unchanged bool) {
	w.worker.watchBudget--
	address := uint64(host - hostAddressOf(w.block.shared))
	if address < sharedStart {
		return // The reserved bytes follow rules of their own.
	}
	now := stamp{clock: d.clock, line: w.fn.code[w.pc].line, thread: uint16(w.index*warpSize + lane), kind: a.kind}
	var written uint8
	for word := address / wordBytes; word*wordBytes < address+a.size; word++ {
		c := &d.cells[word]
		now.bytes = bytesIn(word, address, address+a.size)
		written |= d.written[word] & now.bytes
		if unchanged && d.written[word]&now.bytes == now.bytes {
			d.noteRepeat(c, now)
			continue
		}
		if d.conflict(c.write, now) && !d.followsRepeat(c, now) {
			w.reportRace(a, lane, address, "write", c.write)
		}
		if !a.writes {
			c.noteRead(now)
			continue
		}
		for _, read := range &c.reads {
			if d.conflict(read, now) {
				w.reportRace(a, lane, address, "read", read)
			}
		}
		c.write, c.repeated = now, false
		d.written[word] |= now.bytes
	}
	if a.reads && written == 0 && w.isNews(hazardUninitialized) {
		w.warn(lane, "%s of uninitialized shared memory: nothing in this block has written %s", a.String(), w.sharedPlace(address))
	}
}

// noteRepeat records a store that left a word unchanged. It depends on the value
// that it found as a read does, so it is kept among the reads.
func (d *raceDetector) noteRepeat(c *cell, now stamp) {
	if now.kind == plainAccess {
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
func (d *raceDetector) followsRepeat(c *cell, now stamp) bool {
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

func (d *raceDetector) conflict(before, now stamp) bool {
	return before.clock >= d.lastBarrier && before.bytes&now.bytes != 0 && before.thread != now.thread &&
		before.clock >= d.known[now.thread/warpSize][before.thread/warpSize] && !mayMeet(before, now)
}

func (w *warp) reportRace(a *access, lane int, address uint64, verb string, other stamp) {
	if other.kind == repeatedStore {
		verb = "write"
	}
	if w.isNews(hazardRace) {
		thread := w.block.warps[other.thread/warpSize].thread(int(other.thread % warpSize))
		w.warn(lane, "shared-memory race: no barrier orders this %s of %s after the %s by thread %s at PTX line %d",
			a.String(), w.sharedPlace(address), verb, dimText(thread), other.line)
	}
}

// release publishes the warp's accesses, and those that it knows of.
func (d *raceDetector) release(w *warp, to *horizon) {
	d.syncWarp(w)
	to.merge(&d.known[w.index])
}

func (d *raceDetector) syncWarp(w *warp) {
	d.clock++
	d.known[w.index][w.index] = d.clock
}

// syncBlock orders everything so far before everything to come.
func (d *raceDetector) syncBlock() {
	d.clock++
	d.lastBarrier = d.clock
}

// orderLanes tells the race detector that the warp's lanes are in step. Code that
// shares volatile memory inside a warp relies on that.
func (w *warp) orderLanes() {
	if d := w.block.races; d != nil {
		d.syncWarp(w)
	}
}

// send tells the race detector that the warp may have sent a signal.
func (w *warp) send() {
	if d := w.block.races; d != nil {
		d.release(w, &d.signals)
	}
}

// synchronize tells the race detector that the warp may have sent and received signals.
func (w *warp) synchronize() {
	if d := w.block.races; d != nil {
		d.release(w, &d.signals)
		d.known[w.index] = d.signals
	}
}
