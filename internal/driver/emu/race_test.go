package emu

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu/order"
)

func TestRaceReportNamesBothOperations(t *testing.T) {
	for _, level := range []Checks{DefaultChecks, WarnChecks, NoChecks} {
		m := newMachine(t, Options{Checks: level, Seed: 3}) // a seed keeps the two from really overlapping
		p, out, a, b := m.zeros(driver.DeviceMemory, 8), m.zeros(driver.PinnedMemory, 8), m.newStream(), m.newStream()
		m.store(a, p+8, 2, 1, 1)
		m.ok(m.Copy(out, p, 12, b))
		err := m.Synchronize()
		switch level {
		case WarnChecks:
			m.ok(err)
			err = driver.ErrLaunchFailed.Errorf("%s", m.warnings)
		case NoChecks:
			m.ok(err)
			continue
		}
		m.fails(err, driver.ErrLaunchFailed, "kernel store on stream 1", "thread (0,0,0), PTX line 28", "a copy of 12 bytes on stream 2 reads",
			"4 bytes at offset 8 of a device allocation of 32 bytes", "CUASYNC_SEED=3")
	}
}

// Each pattern is a correct program in which data goes from one stream to another.
func TestNoFalseAlarms(t *testing.T) {
	type program struct {
		*machine
		a, b             driver.Stream
		produce, consume func(driver.Stream)
	}
	await := func(p program, s driver.Stream, flag driver.Ptr) {
		p.ok(p.Launch(p.config("await", 1, []driver.Ptr{flag}), s))
	}
	for name, run := range map[string]func(p program){
		"query": func(p program) {
			for p.produce(p.a); !must(p.QueryStream(p.a)); {
				runtime.Gosched()
			}
			p.consume(p.b)
		},
		"synchronizing a stream that waited": func(p program) {
			p.produce(p.a)
			between := p.newStream()
			p.after(between, p.a)
			p.ok(p.SynchronizeStream(between))
			p.consume(p.b)
		},
		"synchronizing a device that waited": func(p program) {
			p.produce(p.a)
			other := p.open(p.d, 1)
			p.ok(other.WaitEvent(0, p.record(p.a)))
			p.ok(other.Drain())
			p.consume(p.b)
		},
		"a host function that tells the host": func(p program) {
			p.produce(p.a)
			done := make(chan error)
			p.ok(p.CallHost(p.a, false, func(error) { close(done) }))
			<-done
			p.consume(p.b)
		},
		"a kernel that tells a kernel": func(p program) {
			flag := p.zeros(driver.DeviceMemory, 1)
			await(p, p.b, flag)
			p.consume(p.b)
			p.produce(p.a)
			p.meet(p.a, flag, 1, 0)
		},
		"a running kernel that tells a kernel": func(p program) {
			flag := p.zeros(driver.DeviceMemory, 1)
			p.produce(p.a)
			p.meet(p.a, flag, 1, 2)
			await(p, p.b, flag)
			p.consume(p.b)
			p.meet(p.b, flag, 1, 0)
		},
		"a fill that tells a kernel": func(p program) {
			flag := p.zeros(driver.DeviceMemory, 1)
			await(p, p.b, flag)
			p.consume(p.b)
			p.produce(p.a)
			p.ok(p.Fill(flag, 1, 4, 1, p.a))
		},
		"a running kernel that tells the host": func(p program) {
			flag := p.zeros(driver.PinnedMemory, 1)
			p.produce(p.a)
			for p.meet(p.a, flag, 1, 2); word(flag).Load() == 0; {
				runtime.Gosched()
			}
			p.consume(p.b)
			p.ok(p.SynchronizeStream(p.b))
			word(flag).Store(2)
		},
		"a reduction that tells the host": func(p program) {
			flag := p.zeros(driver.PinnedMemory, 1)
			counter := *p.machine
			counter.module = must(p.LoadModule(moduleWith(".entry k(.param .u64 a) { .reg .b64 p; ld.param.u64 p, [a]; red.add.u32 [p], 1; }"), -1))
			p.produce(p.a)
			for p.ok(p.Launch(counter.config("k", 1, []driver.Ptr{flag}), p.a)); word(flag).Load() == 0; {
				runtime.Gosched()
			}
			p.consume(p.b)
		},
		"the host that tells a kernel": func(p program) {
			flag := p.zeros(driver.PinnedMemory, 1)
			await(p, p.b, flag)
			p.consume(p.b)
			p.produce(p.a)
			p.ok(p.SynchronizeStream(p.a))
			word(flag).Store(1)
		},
		"more streams than a clock holds": func(p program) {
			p.produce(p.a)
			p.after(p.b, p.a)
			for range 2 * order.MaxClock {
				s := p.newStream()
				p.ok(p.Launch(p.config("empty", 1, nil), s))
				p.after(p.b, s)
			}
			p.consume(p.b)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, Options{Devices: 2, Checks: StrictChecks})
			data := m.zeros(driver.DeviceMemory, 1)
			run(program{
				machine: m, a: m.newStream(), b: m.newStream(),
				produce: func(s driver.Stream) { m.store(s, data, 1, 5, 1) },
				consume: func(s driver.Stream) { m.add(s, data, data, 1, 1) },
			})
			m.ok(m.Synchronize())
			m.expect(data, 6)
		})
	}
}

func TestUnrelatedAtomicsHideNoRace(t *testing.T) {
	m := newMachine(t, Options{})
	data, counters := m.zeros(driver.DeviceMemory, 1), m.zeros(driver.DeviceMemory, 2)
	for i := range driver.Ptr(2) {
		s := m.newStream()
		m.meet(s, counters+4*i, 1, 0)
		m.store(s, data, 1, 1, 1)
	}
	m.fails(m.Synchronize(), driver.ErrLaunchFailed, "missing dependency")
}

func TestAtomicsRaceWithPlainAccessesOnly(t *testing.T) {
	const (
		reduction = "red.add.u32 [p], 1;"
		ticket    = "atom.add.u32 v, [p], 1; st.global.u32 [p+64], v;"
		swapLoop  = "again: ld.u32 v, [p+64]; atom.cas.b32 w, [p], v, v; setp.ne.u32 q, v, w; @q bra again;"
		volatile  = "mov.u32 v, %tid.x; mad.wide.u32 p, v, 4, p; st.volatile.u32 [p], v;"
	)
	read := func(m *machine, p driver.Ptr, s driver.Stream) {
		m.ok(m.Copy(m.zeros(driver.PinnedMemory, 1), p, 4, s))
	}
	fill := func(m *machine, p driver.Ptr, s driver.Stream) { m.ok(m.Fill(p, 0, 4, 1, s)) }
	readNext := func(m *machine, p driver.Ptr, s driver.Stream) { read(m, p+4, s) }
	for _, c := range []struct {
		kernel string
		other  func(m *machine, p driver.Ptr, s driver.Stream) // the kernel again, if nil
		races  bool
	}{
		{reduction, read, true}, {reduction, fill, true}, {ticket, fill, true}, {swapLoop, read, true}, {volatile, read, true},
		{reduction, readNext, false}, {reduction, nil, false}, {swapLoop, nil, false},
		{"st.volatile.u32 [p], 1;", read, false}, // a flag, which the host may poll with copies
	} {
		for _, kind := range []driver.MemoryKind{driver.DeviceMemory, driver.ManagedMemory} {
			if kind == driver.ManagedMemory && c.kernel == swapLoop {
				continue // It may be waiting for the host.
			}
			m := newMachine(t, Options{})
			m.module = must(m.LoadModule(moduleWith(".entry k(.param .u64 a) { .reg .b64 p; .reg .b32 v, w; .reg .pred q; ld.param.u64 p, [a];"+c.kernel+"}"), -1))
			p := m.zeros(kind, 32)
			launch := func(m *machine, p driver.Ptr, s driver.Stream) { m.ok(m.Launch(m.config("k", 8, []driver.Ptr{p}), s)) }
			if launch(m, p, m.newStream()); c.other == nil {
				c.other = launch
			}
			c.other(m, p, m.newStream())
			if err := m.Synchronize(); (err != nil) != c.races || c.races && !strings.Contains(err.Error(), "missing dependency") {
				t.Errorf("%s: got %v, want a race: %v", c.kernel, err, c.races)
			}
		}
	}
}

// model is the textbook definition: each operation has the set of those before it.
type model struct {
	reads, writes []uint64 // a bit for each word
	streams       [3]uint64
	events        [2]uint64
	host          uint64
	race          bool
}

func (m *model) submit(s int, reads, writes uint64) {
	before := m.streams[s] | m.host
	for i := range m.reads {
		if before>>i&1 == 0 && writes&(m.reads[i]|m.writes[i])|reads&m.writes[i] != 0 {
			m.race = true
		}
	}
	m.streams[s] = before | 1<<len(m.reads)
	m.reads, m.writes = append(m.reads, reads), append(m.writes, writes)
}

func wordBits(first, count, step uint32) (set uint64) {
	for i := range count {
		set |= 1 << (first + i*step)
	}
	return set
}

// The programs are short enough to stay within the detector's bounds, so it must
// agree with the model both ways.
func TestRacesAgreeWithAModel(t *testing.T) {
	const programs, steps = 600, 14
	racy := 0
	for seed := range uint64(programs) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := newMachine(t, Options{Checks: WarnChecks, Seed: seed % 3})
		base, want, waits := m.zeros(driver.DeviceMemory, 48), model{}, 0
		streams := [...]driver.Stream{m.newStream(), m.newStream(), m.newStream()}
		events := [...]driver.Event{m.record(0), m.record(0)}
		for range steps {
			s, e := random.IntN(len(streams)), random.IntN(len(events))
			to, from, n := random.Uint32N(20), 24+random.Uint32N(20), 1+random.Uint32N(3)
			if random.IntN(2) == 0 {
				to, from = from, to
			}
			dst, src := base+driver.Ptr(4*to), base+driver.Ptr(4*from)
			switch action := random.IntN(10); {
			case action == 0:
				m.store(streams[s], dst, n, 1, 2)
				want.submit(s, 0, wordBits(to, n, 2))
			case action == 1:
				m.add(streams[s], dst, src, n, 1)
				want.submit(s, wordBits(from, n, 1), wordBits(to, n, 1))
			case action == 2:
				m.ok(m.Copy(dst, src, uint64(4*n), streams[s]))
				want.submit(s, wordBits(from, n, 1), wordBits(to, n, 1))
			case action == 3:
				m.ok(m.Fill(dst, 1, 4, uint64(n), streams[s]))
				want.submit(s, 0, wordBits(to, n, 1))
			case action < 6:
				m.ok(m.RecordEvent(events[e], streams[s]))
				want.events[e] = want.streams[s]
			case action < 9 || waits == 2:
				m.ok(m.WaitEvent(streams[s], events[e]))
				want.streams[s] |= want.events[e]
			case e == 0:
				m.ok(m.SynchronizeStream(streams[s]))
				want.host, waits = want.host|want.streams[s], waits+1
			default:
				m.ok(m.SynchronizeEvent(events[e]))
				want.host, waits = want.host|want.events[e], waits+1
			}
		}
		m.ok(m.Synchronize())
		if got := m.warnings.String(); strings.Contains(got, "missing dependency") != want.race {
			t.Fatalf("seed %d: the model says race=%v, and the warnings are %q", seed, want.race, got)
		}
		if want.race {
			racy++
		}
	}
	if racy < programs/5 || racy > programs*4/5 {
		t.Errorf("%d of %d programs race, so one side is barely tested", racy, programs)
	}
}
