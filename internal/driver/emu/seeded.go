package emu

import (
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"github.com/cuasync/cuasync/internal/driver/emu/order"
)

// With a seed, operations take turns, in an order that depends only on the seed and on the
// sequence of the host's calls.
//
// Nothing runs until the host needs a point to be reached: it waits for it, asks about it, or has
// queued a host function there. Needs are served oldest first. For each turn the seed picks one
// of the ready operations that were submitted before the need arose, so it does not matter how far
// the host has got meanwhile.
//
// Kernels may wait for each other, or for the host. So a kernel that has gone round its loops for
// long, by a count, gives up its turn and runs on beside the others.
//
// Two things cannot be counted: a host function that blocks, and a host that makes no call because
// it watches memory for a result. Only for those is there a timer.
type seeded struct {
	random *rand.Rand
	needs  []need  // oldest first
	busy   bool    // a goroutine is taking turns
	turn   *stream // whose head it runs

	hostCanWatch bool // there has been memory that both the host and the device can touch
	patience     time.Duration
	timer        *time.Timer
	armed        bool
}

// need is a point that the host has wanted since some time.
type need struct {
	point
	since order.Tick
}

// The timer waits for firstPatience, which a busy machine is unlikely to take between two calls.
// A program that has needed it once is likely to again, and gets laterPatience.
const (
	firstPatience = time.Second
	laterPatience = 20 * time.Millisecond
)

func newSeeded(options *Options) *seeded {
	return &seeded{random: rand.New(rand.NewPCG(options.Seed, 0)), hostCanWatch: options.Checks == NoChecks, patience: firstPatience}
}

// submittedAfter returns the index of the first ready stream whose head was submitted after some
// time. With a seed, the list is in that order.
func (d *Driver) submittedAfter(t order.Tick) int {
	return sort.Search(len(d.ready), func(i int) bool { return d.ready[i].head.SubmittedAt > t })
}

func (d *Driver) joinTurns(s *stream) {
	d.ready = slices.Insert(d.ready, d.submittedAfter(s.head.SubmittedAt), s)
	d.offerTurn()
}

func (d *Driver) addNeed(p point) {
	if p.count <= p.stream.needed {
		return
	}
	p.stream.needed = p.count
	t := d.seeded
	for len(t.needs) > 0 && t.needs[len(t.needs)-1].reached() {
		t.needs = t.needs[:len(t.needs)-1]
	}
	t.needs = append(t.needs, need{p, d.now})
	d.offerTurn()
}

// addQuery takes the first question about a point for a need of its stream's work so far. A host
// that polls a stream's events in turn would otherwise have to ask for each before it ran.
// Whether the point has been reached depends on the pace, and so must make no difference.
func (d *Driver) addQuery(p point) {
	if s := p.stream; s != nil && p.count > s.needed {
		d.addNeed(point{s, s.submitted})
	}
}

// candidates returns how many of the first ready streams may take the next turn.
func (d *Driver) candidates() int {
	t := d.seeded
	for len(t.needs) > 0 && t.needs[0].reached() {
		t.needs[0], t.needs = need{}, t.needs[1:]
	}
	if len(t.needs) == 0 {
		return 0
	}
	if n := d.submittedAfter(t.needs[0].since); n > 0 {
		return n
	}
	return len(d.ready) // The need is held up by work that has given up its turn, and may wait for any of these.
}

// offerTurn starts a goroutine if there is work for one, and otherwise sees to the timer.
func (d *Driver) offerTurn() {
	switch t := d.seeded; {
	case t.busy:
	case d.candidates() > 0:
		t.busy = true
		go d.takeTurns()
	case len(d.ready) > 0 && t.hostCanWatch:
		d.armPatience()
	}
}

func (d *Driver) takeTurns() {
	d.mu.Lock()
	defer d.mu.Unlock()
	t := d.seeded
	defer d.offerTurn()
	for n := d.candidates(); n > 0; n = d.candidates() {
		i := t.random.IntN(n)
		s := d.ready[i]
		d.ready, t.turn = slices.Delete(d.ready, i, i+1), s
		if t.disarm(); s.head.kind == hostWork {
			d.armPatience()
		}
		if d.runHead(s); t.turn != s {
			return
		}
		t.turn = nil
		t.disarm()
	}
	t.busy = false
}

// endTurn lets others start while the head of a stream runs on.
func (d *Driver) endTurn(s *stream) {
	if t := d.seeded; t.turn == s {
		t.turn, t.busy = nil, false
		d.offerTurn()
	}
}

// onLongLoop is called by a kernel that may be waiting for something outside it.
func (o *op) onLongLoop() {
	d := o.stream.context.d
	d.mu.Lock()
	defer d.mu.Unlock()
	d.endTurn(o.stream)
}

func (d *Driver) armPatience() {
	switch t := d.seeded; {
	case t.armed:
	case t.timer == nil:
		t.timer = time.AfterFunc(t.patience, d.losePatience)
	default:
		t.timer.Reset(t.patience)
	}
	d.seeded.armed = true
}

func (t *seeded) disarm() {
	if t.armed {
		t.armed = false
		t.timer.Stop()
	}
}

func (d *Driver) losePatience() {
	d.mu.Lock()
	defer d.mu.Unlock()
	t := d.seeded
	if !t.armed {
		return
	}
	t.armed, t.patience = false, laterPatience
	if t.turn != nil {
		d.endTurn(t.turn)
		return
	}
	for o := d.oldest; o != nil; o = o.newer {
		if o.next == nil {
			d.addNeed(o.point())
		}
	}
}
