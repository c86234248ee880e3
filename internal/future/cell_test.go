package future

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func TestCompleteReturnsWaitersOldestFirstAndOnlyOnce(t *testing.T) {
	var c Cell[int]
	for i := range 3 {
		if got := c.Subscribe(&Waiter[int]{Item: i}); got != Pending {
			t.Fatalf("Subscribe = %v before Complete", got)
		}
	}
	w, ok := c.Complete(Failed)
	var order []int
	for ; w != nil; w = w.Next {
		order = append(order, w.Item)
	}
	if !ok || !slices.Equal(order, []int{0, 1, 2}) {
		t.Errorf("Complete = %v, %v", order, ok)
	}
	if _, again := c.Complete(Succeeded); again || c.State() != Failed || c.Subscribe(new(Waiter[int])) != Failed {
		t.Error("a completed cell changed")
	}
}

func TestEachWaiterIsRefusedOrReturned(t *testing.T) {
	const subscribers, each = 3, 20
	for range 2000 {
		var (
			c       Cell[int]
			counted atomic.Int32
			wg      sync.WaitGroup
		)
		for range subscribers {
			wg.Go(func() {
				for range each {
					if c.Subscribe(new(Waiter[int])) != Pending {
						counted.Add(1)
					}
				}
			})
		}
		wg.Go(func() {
			for w, _ := c.Complete(Succeeded); w != nil; w = w.Next {
				counted.Add(1)
			}
		})
		wg.Wait()
		if counted.Load() != subscribers*each {
			t.Fatalf("%d of %d waiters are accounted for", counted.Load(), subscribers*each)
		}
	}
}
