package emu

import "slices"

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

// clock lists the points of other streams that come before. It is never
// modified, so operations and events share it.
type clock []point

// position is a point together with all that comes before it.
type position struct {
	point
	clock clock
}

// ordering is a stream's part in deciding what is ordered.
type ordering struct {
	clock clock
	seen  sightings
	// signalled is how far the stream's work may have been announced through
	// memory, by atomics or flags.
	signalled uint64
	// announced is the latest operation that made an atomic write where the host may poll.
	// That excuses its other accesses, but not that write itself.
	announced uint64
}

// sightings remembers when the host learnt that a counter had reached a value.
// Old entries are merged so as to date the knowledge too early, never too late:
// a race may be missed, but none is invented.
type sightings [4]struct {
	value uint64
	at    tick
}

func (s *sightings) latest() uint64 { return s[len(s)-1].value }

func (s *sightings) add(value uint64, at tick) {
	if value <= s.latest() {
		return
	}
	s[1].at = s[0].at
	copy(s[:], s[1:])
	s[len(s)-1].value, s[len(s)-1].at = value, at
}

// knew reports whether the counter was known to have reached value by a time.
func (s *sightings) knew(value uint64, by tick) bool {
	for _, sighting := range s {
		if sighting.value >= value {
			return sighting.at <= by
		}
	}
	return false
}

func (s *stream) end() position { return position{point{s, s.submitted}, s.clock} }

// includes reports whether the device orders q before, or at, p.
func (p position) includes(q point) bool {
	if p.stream == q.stream {
		return p.count >= q.count
	}
	return slices.ContainsFunc(p.clock, func(r point) bool { return r.stream == q.stream && r.count >= q.count })
}

func (p point) seen() bool { return p.count == 0 || p.count <= p.stream.seen.latest() }

// observe notes that the host has seen p reached.
func (d *Driver) observe(p position) {
	now := d.tick()
	if p.stream != nil {
		p.stream.seen.add(p.count, now)
	}
	for _, q := range p.clock {
		q.stream.seen.add(q.count, now)
	}
}

// maxClock bounds a clock. Points dropped to keep the bound are treated as
// signalled, which ends the search for races with them.
const maxClock = 64

// order makes the later work of s wait for p.
func (d *Driver) order(s *stream, p position) {
	if p.stream == nil || p.stream == s {
		return
	}
	s.learn(p)
	if p.stream.context != s.context {
		s.context.imports.learn(p)
	}
	if !p.reached() {
		d.enqueue(s, &work{kind: waitWork, after: p.point})
	}
}

// learn adds p, and all that comes before it, to the stream's clock.
func (s *stream) learn(p position) {
	known := s.end()
	isNews := func(q point) bool { return !q.seen() && !known.includes(q) }
	if !isNews(p.point) && !slices.ContainsFunc(p.clock, isNews) {
		return
	}
	next := make(clock, 0, len(s.clock)+len(p.clock)+1)
	for _, q := range s.clock {
		if !q.seen() && !p.includes(point{q.stream, q.count + 1}) {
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
	for ; len(next) > maxClock; next = next[1:] {
		next[0].signal()
	}
	s.clock = next
}

func (p point) signal() { p.stream.signalled = max(p.stream.signalled, p.count) }

// signal exempts p, and all that comes before it, from the search for races.
func (p position) signal() {
	p.point.signal()
	for _, q := range p.clock {
		q.signal()
	}
}
