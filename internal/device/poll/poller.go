// Package poll asks again and again about something that gives no signal, such as a GPU's
// progress. It asks without a pause just after any news, and then sleeps for a small share of
// the time since, so that its delay stays in proportion to the length of the wait.
package poll

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

// These were chosen by reasoning about a GPU's latencies, and not yet measured on one.
//
// Polling goes on without a pause for spinTime after the last news. Later pauses are
// 1/pauseShare of the time since then, and at least shortestPause. With the time that a
// wake-up takes, the delay stays under 1% of a kernel's length or 50 µs.
const (
	spinTime      = 200 * time.Microsecond
	pauseShare    = 160
	shortestPause = 30 * time.Microsecond
	longestPause  = 10 * time.Millisecond
)

// Source is something to poll.
type Source interface {
	// Poll must not block. It reports whether there was news, and whether the poller is to
	// forget the source.
	Poll() (news, finished bool)
}

// Poller polls any number of sources on one goroutine, which exists only while it has any.
// The zero value is ready, and goroutines may share it.
type Poller struct {
	alarm alarm

	mu      sync.Mutex
	added   []Source
	running bool
}

// Add has a source polled until it has finished. It does not block.
func (p *Poller) Add(s Source) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.added = append(p.added, s)
	if !p.running {
		p.running = true
		go p.run()
		return
	}
	p.alarm.ring()
}

func (p *Poller) run() {
	var sources []Source
	for news := time.Now(); ; {
		before := len(sources)
		if sources = p.take(sources); len(sources) == 0 {
			return
		}
		changed := len(sources) > before
		sources = slices.DeleteFunc(sources, func(s Source) bool {
			progress, left := s.Poll()
			changed = changed || progress
			return left
		})
		if changed {
			news = time.Now()
		}
		if len(sources) > 0 {
			pauseOn(&p.alarm, time.Since(news))
		}
	}
}

// take appends the added sources. An empty result ends the goroutine.
func (p *Poller) take(sources []Source) []Source {
	p.mu.Lock()
	defer p.mu.Unlock()
	sources = append(sources, p.added...)
	p.added = p.added[:0]
	p.running = len(sources) > 0
	return sources
}

// pauseOn is the gap between two polls, when nothing has happened for the given time.
func pauseOn(a *alarm, quiet time.Duration) {
	if quiet < spinTime {
		runtime.Gosched()
	} else {
		a.nap(min(max(quiet/pauseShare, shortestPause), longestPause))
	}
}

// Pause is that gap for a loop of the caller's own.
func Pause(quiet time.Duration) { pauseOn(new(alarm), quiet) }
