package simt

import (
	"fmt"
	"math"

	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// watch has the race detector see all of a block's shared memory, within the worker's budget.
func (b *Block) watch() {
	if b.detector == nil {
		b.detector = check.NewRaces(len(b.Shared))
	}
	b.Races = b.detector
	b.Races.Reset()
	wk := b.warps[0].worker
	wk.watchBudget -= len(b.Shared) / 4 / 8
	switch l := wk.launch; {
	case l.sampling && !l.Strict:
		b.watchedUntil = wk.watchBudget - sampledAccesses
	case l.Strict || wk.next == 0 || wk.next == l.count-1:
		b.watchedUntil = math.MinInt
	default:
		b.watchedUntil = wk.watchBudget - watchedAccesses
	}
}

// CheckRace shows the detector one lane's access to a watched block.
func (w *Warp) CheckRace(a *access.Spec, lane int, host raw.Address, unchanged bool) {
	w.worker.watchBudget--
	address := uint64(host - raw.AddressOf(w.block.Shared))
	if address < space.SharedStart {
		return // The reserved bytes follow rules of their own.
	}
	race, initialized := w.block.Races.Check(&check.Access{
		Address: address, Size: a.Size, Thread: w.index*ir.WarpSize + lane, Line: w.fn.Steps[w.pc].Line, Kind: a.Kind, Writes: a.Writes, Unchanged: unchanged,
	})
	if race.Found && w.IsNews(check.HazardRace) {
		verb := "read"
		if race.Wrote {
			verb = "write"
		}
		w.Warn(lane, "shared-memory race: no barrier orders this %s of %s after the %s by thread %s at PTX line %d",
			a.String(), w.sharedPlace(address), verb, check.DimText(w.block.warps[race.Thread/ir.WarpSize].Thread(race.Thread%ir.WarpSize)), race.Line)
	}
	if a.Reads && !initialized && w.IsNews(check.HazardUninitialized) {
		w.Warn(lane, "%s of uninitialized shared memory: nothing in this block has written %s", a.String(), w.sharedPlace(address))
	}
}

// OrderLanes tells the race detector that the warp's lanes are in step. Code that
// shares volatile memory inside a warp relies on that.
func (w *Warp) OrderLanes() {
	if d := w.block.Races; d != nil {
		d.SyncWarp(w.index)
	}
}

// Send tells the race detector that the warp may have sent a signal.
func (w *Warp) Send() {
	if d := w.block.Races; d != nil {
		d.Send(w.index)
	}
}

// Synchronize tells the race detector that the warp may have sent and received signals.
func (w *Warp) Synchronize() {
	if d := w.block.Races; d != nil {
		d.Exchange(w.index)
	}
}

func (w *Warp) sharedPlace(address uint64) string {
	v := w.worker.kernel.shared.Nearest(address, uint64(len(w.block.Shared)))
	return fmt.Sprintf("byte %d of %s", address-v.Start, v.Name)
}
