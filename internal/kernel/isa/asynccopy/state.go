package asynccopy

import (
	"maps"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// maxAsyncCopies bounds a queue of asynchronous copies: past it they happen early.
const maxAsyncCopies = 1 << 12

// blockState is the [simt.InFlight] of a block.
type blockState struct {
	warps     []warpCopies
	mbarriers map[uint64]*mbarrier // by shared address
	spareRows *copyRows
}

// warpCopies is the copies of cp.async and of cp.async.bulk, which have separate groups.
type warpCopies struct{ small, bulk copyGroups }

func newBlockState(b *simt.Block) simt.InFlight {
	warps, _ := b.Warps()
	return &blockState{warps: make([]warpCopies, warps), mbarriers: map[uint64]*mbarrier{}}
}

func stateOf(b *simt.Block) *blockState { return b.InFlight(newBlockState).(*blockState) }

func mbarriersOf(b *simt.Block) map[uint64]*mbarrier { return stateOf(b).mbarriers }

func smallCopies(w *simt.Warp) *copyGroups { return &stateOf(w.Block()).warps[w.Index()].small }
func bulkCopies(w *simt.Warp) *copyGroups  { return &stateOf(w.Block()).warps[w.Index()].bulk }

func (s *blockState) Reset() {
	clear(s.mbarriers)
	for i := range s.warps {
		c := &s.warps[i]
		c.small, c.bulk = copyGroups{queue: c.small.queue[:0]}, copyGroups{queue: c.bulk.queue[:0]}
	}
}

func (s *blockState) Release(arrived, released uint32) {
	for _, b := range s.mbarriers {
		if b.informed&arrived != 0 {
			b.informed |= released
		}
	}
}

// Exit makes the copies that nothing has waited for. The block's last warp is the last chance
// to notice bytes that no phase of an mbarrier expected.
func (s *blockState) Exit(w *simt.Warp) {
	s.warps[w.Index()].small.exit(w)
	s.warps[w.Index()].bulk.exit(w)
	if _, live := w.Block().Warps(); live > 1 || len(s.mbarriers) == 0 {
		return
	}
	for _, address := range slices.Sorted(maps.Keys(s.mbarriers)) {
		if b := s.mbarriers[address]; b.arrived > b.expected {
			w.Fail(0, driver.ErrLaunchFailed, "the block exits with copies that nothing could wait for: %s", b.excess())
		}
	}
}

// takeRows returns spare rows, or new ones.
func (s *blockState) takeRows() *copyRows {
	r := s.spareRows
	if r == nil {
		return new(copyRows)
	}
	s.spareRows = r.next
	return r
}

func (s *blockState) spare(r *copyRows) { r.next, s.spareRows = s.spareRows, r }
