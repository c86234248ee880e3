//go:build cgo

package task

import (
	"sync"

	"github.com/cuasync/cuasync/internal/future"
)

type waiter = future.Waiter[continuation]

// waiterBatch is how many waiters a cache trades with the depot at a time.
const waiterBatch = 340 // 8 KiB

// waiterDepot owns every waiter. Those in use are reachable only from C memory,
// which the collector does not see, so their slabs are kept for good.
var waiterDepot struct {
	sync.Mutex
	slabs   []*[waiterBatch]waiter
	batches []*waiter // full lists
}

// waiterCache is a clerk's free waiters: one list in use and one full in reserve,
// so that a count near a batch's edge does not go to the depot each time.
type waiterCache struct {
	list, full *waiter
	count      int
}

func (c *waiterCache) get() *waiter {
	if c.list == nil {
		c.refill()
	}
	w := c.list
	c.list = w.Next
	c.count--
	return w
}

func (c *waiterCache) put(w *waiter) {
	if c.count == waiterBatch {
		c.spill()
	}
	w.Next, c.list = c.list, w
	c.count++
}

func (c *waiterCache) refill() {
	c.count = waiterBatch
	if c.full != nil {
		c.list, c.full = c.full, nil
		return
	}
	depot := &waiterDepot
	depot.Lock()
	defer depot.Unlock()
	if last := len(depot.batches) - 1; last >= 0 {
		c.list, depot.batches = depot.batches[last], depot.batches[:last]
		return
	}
	slab := new([waiterBatch]waiter)
	depot.slabs = append(depot.slabs, slab)
	for i := range waiterBatch - 1 {
		slab[i].Next = &slab[i+1]
	}
	c.list = &slab[0]
}

func (c *waiterCache) spill() {
	if c.full != nil {
		waiterDepot.Lock()
		waiterDepot.batches = append(waiterDepot.batches, c.full)
		waiterDepot.Unlock()
	}
	c.full, c.list, c.count = c.list, nil, 0
}
