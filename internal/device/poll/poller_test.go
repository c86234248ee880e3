package poll

import (
	"runtime"
	"sync"
	"testing"
)

// countdown finishes at its last poll.
type countdown struct {
	polls int
	done  *sync.WaitGroup
}

func (c *countdown) Poll() (news, finished bool) {
	if c.polls--; c.polls <= 0 {
		c.done.Done() // It panics if a finished source is polled again.
	}
	return false, c.polls == 0
}

func TestPollsEachSourceUntilItFinishesAndThenEnds(t *testing.T) {
	var p Poller
	running := func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.running
	}
	for range 3 {
		var done sync.WaitGroup
		for polls := 1; polls < 50; polls++ {
			done.Add(1)
			p.Add(&countdown{polls, &done})
		}
		done.Wait()
		for running() {
			runtime.Gosched()
		}
	}
}
