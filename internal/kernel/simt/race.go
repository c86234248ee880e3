package simt

// raceDetector watches one block's shared memory for races, and for reads of bytes
// that the block has not written.
//
// It stamps each access with a clock that ticks at every synchronization. Two
// threads' accesses are ordered if a chain of barriers, warp collectives or
// signals leads from the warp of one to the warp of the other. All signals
// (atomics, volatile accesses, mbarriers) count as one channel. That can hide a
// race, but never invents one.
type raceDetector struct {
	cells   []cell // one for each word
	clock   uint32
	settled uint32 // the clock at the last barrier of the whole block
	known   [maxBlockThreads / warpSize]horizon
	signals horizon
	named   [namedBarriers]horizon
}

// horizon holds, for each warp, the clock before which its accesses are ordered.
type horizon [maxBlockThreads / warpSize]uint32

func (h *horizon) merge(other *horizon) {
	for i := range h {
		h[i] = max(h[i], other[i])
	}
}

// cell remembers a word's last write, and its last reads by two threads.
type cell struct {
	write   stamp
	reads   [2]stamp
	written uint8 // a bit for each byte
}

// atomicBit marks the stamp of an atomic access.
const atomicBit = 1 << wordBytes

type stamp struct {
	clock  uint32
	line   int32
	thread uint16
	bytes  uint8 // a bit for each byte, and perhaps atomicBit; zero if there is no access
}

func (b *block) watch() {
	if b.detector == nil {
		b.detector = &raceDetector{cells: make([]cell, len(b.shared)/wordBytes+1)}
	}
	d := b.detector
	clear(d.cells[sharedStart/wordBytes:])
	*d = raceDetector{cells: d.cells}
	b.races = d
	b.warps[0].worker.watchBudget -= len(d.cells) / 8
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
	for word := address / wordBytes; word*wordBytes < address+size; word++ {
		b.races.cells[word].written |= bytesIn(word, address, address+size)
	}
}

// check looks at one lane's access. A store that leaves memory unchanged conflicts
// with nothing: blocks often have every thread store the same value.
func (d *raceDetector) check(w *warp, a *access, lane int, host hostAddress, unchanged bool) {
	w.worker.watchBudget--
	address := uint64(host - hostAddressOf(w.block.shared))
	if address < sharedStart {
		return // The reserved bytes follow rules of their own.
	}
	now := stamp{clock: d.clock, line: w.fn.code[w.pc].line, thread: uint16(w.index*warpSize + lane)}
	var written, kind uint8
	if a.use == useAtomic {
		kind = atomicBit
	}
	for word := address / wordBytes; word*wordBytes < address+a.size; word++ {
		c := &d.cells[word]
		now.bytes = bytesIn(word, address, address+a.size) | kind
		written |= c.written & now.bytes
		if unchanged && c.written&now.bytes == now.bytes {
			c.write.bytes &^= now.bytes
			continue
		}
		if d.conflict(c.write, now) {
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
		c.write, c.written = now, c.written|now.bytes&^kind
	}
	if a.reads && written == 0 && w.isNews(hazardUninitialized) {
		w.warn(lane, "%s of uninitialized shared memory: nothing in this block has written %s", a.String(), w.sharedPlace(address))
	}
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
	both := before.bytes & now.bytes
	return before.clock >= d.settled && both != 0 && both < atomicBit && before.thread != now.thread &&
		before.clock >= d.known[now.thread/warpSize][before.thread/warpSize]
}

func (w *warp) reportRace(a *access, lane int, address uint64, verb string, other stamp) {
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

// settle orders everything so far before everything to come.
func (d *raceDetector) settle() {
	d.clock++
	d.settled = d.clock
}

// synchronize tells the race detector that the warp has sent or received a signal.
func (w *warp) synchronize() {
	if d := w.block.races; d != nil {
		d.release(w, &d.signals)
		d.known[w.index] = d.signals
	}
}
