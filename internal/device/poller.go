package device

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

// poller completes the events that someone waits for. Its goroutine exists only
// while there are any, and it looks at one event for each driver stream.
type poller struct {
	wake chan struct{}
	spin time.Duration

	mu      sync.Mutex
	added   []*driverStream
	running bool
}

// init lets the poller of a GPU spin for longer. The emulator needs the core itself.
func (p *poller) init(gpu bool) {
	p.wake, p.spin = make(chan struct{}, 1), pollerSpin
	if gpu {
		p.spin = gpuSpin
	}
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
	select {
	case p.wake <- struct{}{}:
	default:
	}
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
			p.pause(time.Since(news))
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

// pause spins for longer than the function of that name, and a new driver stream ends it.
func (p *poller) pause(quiet time.Duration) {
	switch {
	case quiet >= pollerSpin && quiet < p.spin:
		yieldThread() // Gosched would keep waking a second thread.
	case quiet/pauseShare < longestPause/4:
		pause(quiet)
	default:
		select {
		case <-p.wake:
		case <-time.After(longestPause):
		}
	}
}

// pause is the gap between two polls, when nothing has happened for the given time.
func pause(quiet time.Duration) {
	if quiet < pollerSpin {
		runtime.Gosched()
	} else {
		nap(min(quiet/pauseShare, longestPause))
	}
}
