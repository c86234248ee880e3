package device

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/cuasync/cuasync/internal/device/nap"
)

// poller completes the events that someone waits for. Its goroutine exists only
// while there are any, and it looks at one event for each driver stream.
type poller struct {
	alarm nap.Alarm

	mu      sync.Mutex
	added   []*driverStream
	running bool
}

func (p *poller) add(ds *driverStream) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.added = append(p.added, ds)
	if !p.running {
		p.running = true
		go p.run()
		return
	}
	p.alarm.Ring()
}

func (p *poller) run() {
	var streams []*driverStream
	for news := time.Now(); ; {
		before := len(streams)
		if streams = p.take(streams); len(streams) == 0 {
			return
		}
		changed := len(streams) > before
		streams = slices.DeleteFunc(streams, func(ds *driverStream) bool {
			progress, left := ds.poll(true)
			changed = changed || progress
			return left
		})
		if changed {
			news = time.Now()
		}
		if len(streams) > 0 {
			pauseOn(&p.alarm, time.Since(news))
		}
	}
}

// take appends the added driver streams. An empty result ends the goroutine.
func (p *poller) take(streams []*driverStream) []*driverStream {
	p.mu.Lock()
	defer p.mu.Unlock()
	streams = append(streams, p.added...)
	p.added = p.added[:0]
	p.running = len(streams) > 0
	return streams
}

// pauseOn is the gap between two polls, when nothing has happened for the given time.
func pauseOn(a *nap.Alarm, quiet time.Duration) {
	if quiet < pollerSpin {
		runtime.Gosched()
	} else {
		a.Nap(min(max(quiet/pauseShare, shortestPause), longestPause))
	}
}

// pause is that for a loop which nobody wakes.
func pause(quiet time.Duration) { pauseOn(new(nap.Alarm), quiet) }
