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
	if c.polls--; c.polls == 0 {
		c.done.Done()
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
		var sources []*countdown
		for polls := 1; polls < 50; polls++ {
			done.Add(1)
			sources = append(sources, &countdown{polls, &done})
			p.Add(sources[polls-1])
		}
		done.Wait()
		for running() {
			runtime.Gosched()
		}
		for i, s := range sources {
			if s.polls != 0 {
				t.Errorf("source %d was polled %d times after it had finished", i, -s.polls)
			}
		}
	}
}
