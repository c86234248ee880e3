// Package order finds missing dependencies: operations on different streams that touch the
// same memory with nothing to order them. The caller holds one lock around all its use.
//
// One operation is ordered before another in one of two ways.
//
// On the device, through stream order and events: each stream has a vector
// clock, and every operation keeps the clock that it was submitted under.
//
// Through the host, which saw the first complete before it submitted the second.
// All host threads count as one, since the emulator cannot see how they
// synchronize. Each stream notes when the host saw it get how far. What the host
// has seen is dropped from clocks, which keeps them as short as the set of busy
// streams.
package order

import (
	"fmt"
	"slices"
)

// Tick orders the calls that a driver has received, and the starts and ends of its operations.
type Tick uint64

// point is the moment at which a stream has completed count operations.
type point struct {
	timeline *Timeline
	count    uint64
}

// clock lists the points of other streams that come before. It is never
// modified, so operations and events share it.
type clock []point

// Position is a moment in a stream, together with all that comes before it. Nothing comes
// before the zero value.
type Position struct {
	point
	clock clock
}

// Count is how many operations the stream has completed at the position.
func (p Position) Count() uint64 { return p.count }

// Previous returns the position at which an operation starts, given that of its end.
func (p Position) Previous() Position { return Position{point{p.timeline, p.count - 1}, p.clock} }

// Group is the streams of one context. The zero value is ready to use.
type Group struct {
	drained sightings // how far the host has seen all the streams complete, in ticks
}

// NewTimeline returns the timeline of a new stream, with its name for messages.
func (g *Group) NewTimeline(name fmt.Stringer) Timeline { return Timeline{name: name, group: g} }

// ObserveAll notes that the host has seen all the work complete that was submitted by some time.
func (g *Group) ObserveAll(submitted, now Tick) { g.drained.add(uint64(submitted), now) }

// Timeline is what is known of the order of one stream. It must not be copied once it is used.
type Timeline struct {
	name  fmt.Stringer
	group *Group
	clock clock
	seen  sightings
	// signalled is how far the stream's work may have been announced through
	// memory, by atomics or flags.
	signalled uint64
	// announced is the latest operation that made an atomic write where the host may poll.
	// That excuses its other accesses, but not that write itself.
	announced uint64
}

// End returns the position of a stream to which count operations have been submitted.
func (t *Timeline) End(count uint64) Position { return Position{point{t, count}, t.clock} }

// Close follows a stream's last use. Without it, each destroyed stream would keep those before it alive.
func (t *Timeline) Close() { t.clock = nil }

// sightings remembers when the host learnt that a counter had reached a value.
// Old entries are merged so as to date the knowledge too early, never too late:
// a race may be missed, but none is invented.
type sightings [4]struct {
	value uint64
	at    Tick
}

func (s *sightings) latest() uint64 { return s[len(s)-1].value }

func (s *sightings) add(value uint64, at Tick) {
	if value <= s.latest() {
		return
	}
	s[1].at = s[0].at
	copy(s[:], s[1:])
	s[len(s)-1].value, s[len(s)-1].at = value, at
}

// knew reports whether the counter was known to have reached value by a time.
func (s *sightings) knew(value uint64, by Tick) bool {
	for _, sighting := range s {
		if sighting.value >= value {
			return sighting.at <= by
		}
	}
	return false
}

// includes reports whether the device orders q before, or at, p.
func (p Position) includes(q point) bool {
	if p.timeline == q.timeline {
		return p.count >= q.count
	}
	return slices.ContainsFunc(p.clock, func(r point) bool { return r.timeline == q.timeline && r.count >= q.count })
}

func (p point) seen() bool { return p.count == 0 || p.count <= p.timeline.seen.latest() }

// Observe notes that the host has seen p reached.
func (p Position) Observe(now Tick) {
	if p.timeline != nil {
		p.timeline.seen.add(p.count, now)
	}
	for _, q := range p.clock {
		q.timeline.seen.add(q.count, now)
	}
}

// MaxClock bounds a clock. Points dropped to keep the bound are treated as
// signalled, which ends the search for races with them.
const MaxClock = 64

// Learn orders the stream's later operations after p, and all that comes before it.
func (t *Timeline) Learn(p Position, submitted uint64) {
	known := t.End(submitted)
	isNews := func(q point) bool { return !q.seen() && !known.includes(q) }
	if !isNews(p.point) && !slices.ContainsFunc(p.clock, isNews) {
		return
	}
	next := make(clock, 0, len(t.clock)+len(p.clock)+1)
	for _, q := range t.clock {
		if !q.seen() && !p.includes(point{q.timeline, q.count + 1}) {
			next = append(next, q)
		}
	}
	for _, q := range p.clock {
		if isNews(q) {
			next = append(next, q)
		}
	}
	if isNews(p.point) {
		next = append(next, p.point)
	}
	for ; len(next) > MaxClock; next = next[1:] {
		next[0].signal()
	}
	t.clock = next
}

func (p point) signal() { p.timeline.signalled = max(p.timeline.signalled, p.count) }

// signal exempts p, and all that comes before it, from the search for races.
func (p Position) signal() {
	p.point.signal()
	for _, q := range p.clock {
		q.signal()
	}
}
