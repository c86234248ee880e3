package asynccopy

import (
	"fmt"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// maxMBarrierCount bounds the arrivals and the bytes of a phase.
const maxMBarrierCount = 1<<20 - 1

// mbarrier is the state of an mbarrier object, kept beside shared memory.
//
// A phase completes when no arrival and no byte is outstanding. The copies that
// bring the bytes happen only once all arrivals are in and a thread looks.
type mbarrier struct {
	address           uint64
	phase             uint32
	count, pending    uint32 // arrivals: in each phase, and still to come in this one
	expected, arrived uint64 // bytes of this phase, counting those in flight
	inFlight          []asyncCopy

	initializer *simt.Step
	// informed has a bit for each warp of its block that has initialized it, used it, or passed a
	// barrier with a warp that has.
	informed uint32
}

// initMBarrier lets many warps initialize one mbarrier, as MLIR's programs often do with no
// barrier after it. That works on a GPU because its warps start together. Here they take turns, so a
// warp that comes late to the same instruction changes nothing, unless it is informed.
func initMBarrier(w *simt.Warp, lane int, address uint64, count uint32) *mbarrier {
	if count < 1 || count > maxMBarrierCount {
		w.Fail(lane, driver.ErrIllegalInstruction, "the count of mbarrier.init is %d, and must be 1 to %d", count, maxMBarrierCount)
	}
	b, in := mbarriersOf(w.Block())[address], w.Running()
	if b == nil || b.initializer != in || b.count != count || b.informed>>w.Index()&1 != 0 {
		b = &mbarrier{address: address, count: count, pending: count, initializer: in}
		mbarriersOf(w.Block())[address] = b
	}
	return b
}

// track counts a copy's bytes towards the current phase.
func (b *mbarrier) track(t asyncCopy, bytes uint64) {
	if len(b.inFlight) == maxAsyncCopies {
		b.land()
	}
	b.inFlight = append(b.inFlight, t)
	b.arrived += bytes
}

func (b *mbarrier) land() {
	for i := range b.inFlight {
		b.inFlight[i].perform()
	}
	b.inFlight = b.inFlight[:0]
}

func (b *mbarrier) excess() string {
	return fmt.Sprintf("phase %d of the mbarrier at shared address %#x was told to expect %d bytes (the txCount of expect_tx), but copies bring %d",
		b.phase, b.address, b.expected, b.arrived)
}

// completeIfDue completes the phase if it is due. Too many bytes are only a hazard: on a
// GPU they come piece by piece, so the count may pass through zero and the rest
// arrive just in time.
func (b *mbarrier) completeIfDue(w *simt.Warp, lane int) {
	if b.pending > 0 || b.arrived < b.expected {
		return
	}
	if b.arrived > b.expected && w.IsNews(check.HazardByteCount) {
		w.Warn(lane, "%s; a GPU may complete it early, or never", b.excess())
	}
	b.land()
	b.phase++
	b.pending, b.expected, b.arrived = b.count, 0, 0
	w.NoteProgress()
}

// arrive returns the state token, which holds the phase and the pending count.
func (b *mbarrier) arrive(w *simt.Warp, lane int, count uint32) (state uint64) {
	b.completeIfDue(w, lane)
	if count < 1 || count > b.pending {
		w.Fail(lane, driver.ErrIllegalInstruction, "an arrival has a count of %d, but %v", count, b)
	}
	state = uint64(b.phase)<<32 | uint64(b.pending)
	b.pending -= count
	if len(b.inFlight) == 0 {
		b.completeIfDue(w, lane)
	}
	w.Synchronize()
	return state
}

// addBytes adds to the expected or to the arrived bytes.
func (b *mbarrier) addBytes(w *simt.Warp, lane int, total *uint64, bytes uint32) {
	if bytes > maxMBarrierCount {
		w.Fail(lane, driver.ErrIllegalInstruction, "the txCount is %d bytes, and must be at most %d", bytes, maxMBarrierCount)
	}
	b.completeIfDue(w, lane)
	*total += uint64(bytes)
}

// hasCompleted reports whether the latest phase of a parity is complete.
func (b *mbarrier) hasCompleted(w *simt.Warp, lane int, parity uint32) bool {
	if (b.phase^parity)&1 == 0 {
		b.completeIfDue(w, lane)
	}
	return (b.phase^parity)&1 != 0
}

func (b *mbarrier) String() string {
	text := fmt.Sprintf("phase %d of the mbarrier at shared address %#x has had %d of its %d arrivals (the count of mbarrier.init)",
		b.phase, b.address, int64(b.count)-int64(b.pending), b.count)
	if b.expected > 0 || b.arrived > 0 {
		text += fmt.Sprintf(" and %d of its %d bytes (the txCount of expect_tx)", b.arrived, b.expected)
	}
	return text
}
