package emu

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
	calls       callCounts
	// allocs and launches are what Options.FailAlloc and FailLaunch refer to.
	allocs, launches uint64
	uploads          uint64 // copies from the host to a device
}

// callCounts counts calls by name. It lists the names by their length, since hashing one would
// take a noticeable part of a launch.
type callCounts [32][]callCount

type callCount struct {
	name  string
	count uint64
}

func (c *callCounts) of(name string) *uint64 {
	list := &c[len(name)%len(c)]
	for i := range *list {
		if entry := &(*list)[i]; entry.name == name {
			return &entry.count
		}
	}
	*list = append(*list, callCount{name: name})
	return &(*list)[len(*list)-1].count
}

// Stats returns a snapshot of the counters of all devices.
func (d *Driver) Stats() Stats {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := Stats{Live: d.live, PeakStreams: d.peakStreams, Calls: map[string]uint64{}}
	for _, list := range d.calls {
		for _, c := range list {
			stats.Calls[c.name] = c.count
		}
	}
	for o := d.oldest; o != nil; o = o.newer {
		stats.Pending++
	}
	return stats
}
