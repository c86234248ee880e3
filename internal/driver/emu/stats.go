package emu

import "maps"

// Live counts objects that have been made and not yet destroyed.
type Live struct {
	Streams, Events, Modules, Graphs, GraphExecs int
	Allocations, Registrations                   int
	Bytes                                        uint64 // of the allocations, as asked for
}

// Stats is what tests read to show that nothing leaks and nothing is made
// needlessly.
type Stats struct {
	// Live includes what was still alive when its context closed, so that closing
	// hides no leak.
	Live
	PeakStreams int
	// Pending is the number of queued or running operations.
	Pending int
	// Calls counts the calls of each Context method, by name.
	Calls map[string]uint64
}

type counters struct {
	live        Live
	peakStreams int
	calls       map[string]uint64
	// allocs and launches are what Options.FailAlloc and FailLaunch refer to.
	allocs, launches uint64
	uploads          uint64 // copies from the host to a device
}

// Stats returns a snapshot of the counters of all devices.
func (d *Driver) Stats() Stats {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := Stats{Live: d.live, PeakStreams: d.peakStreams, Calls: maps.Clone(d.calls)}
	for o := d.oldest; o != nil; o = o.newer {
		stats.Pending++
	}
	return stats
}
