package emu

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cuasync/cuasync/internal/driver"
)

// logged returns the values that the kernel "append" has added to a log.
func (m *machine) logged(log driver.Ptr) (values string) {
	for i := range driver.Ptr(word(m.peek(log)).Load()) {
		values += strconv.FormatUint(uint64(word(m.peek(log+4+4*i)).Load()), 36)
	}
	return values
}

func TestSeedPicksAmongLegalOrders(t *testing.T) {
	orders := map[string]bool{}
	for seed := uint64(1); seed <= 12; seed++ {
		m := newMachine(t, Options{Seed: seed})
		log, streams := m.zeros(driver.DeviceMemory, 7), []driver.Stream{m.newStream(), m.newStream()}
		for i := range uint32(6) {
			m.ok(m.Launch(m.config("append", 1, []driver.Ptr{log}, i), streams[i%2]))
		}
		m.ok(m.Synchronize())
		ran := m.logged(log)
		orders[ran] = true
		for i := byte('2'); i <= '5'; i++ {
			if strings.IndexByte(ran, i) < strings.IndexByte(ran, i-2) {
				t.Errorf("seed %d breaks stream order: %s", seed, ran)
			}
		}
	}
	if len(orders) < 4 {
		t.Errorf("the only orders are %v", orders)
	}
}

// The program waits, asks and queues host functions while other work is pending.
func TestSeedRepeatsAtAnyPace(t *testing.T) {
	const launches = 36
	run := func(seed uint64, pause func(step uint32)) string {
		m, program := newMachine(t, Options{Seed: seed}), rand.New(rand.NewPCG(seed, 1))
		m.d.seeded.patience = time.Hour
		log, streams := m.zeros(driver.DeviceMemory, 1+launches), []driver.Stream{m.newStream(), m.newStream(), m.newStream()}
		anyStream := func() driver.Stream { return streams[program.IntN(len(streams))] }
		event := m.record(anyStream())
		for i := range uint32(launches) {
			m.ok(m.Launch(m.config("append", 1, []driver.Ptr{log}, i), anyStream()))
			switch pause(i); program.IntN(12) {
			case 0:
				m.ok(m.SynchronizeStream(anyStream()))
			case 1:
				must(m.QueryStream(anyStream()))
			case 2:
				m.ok(m.CallHost(anyStream(), false, func(error) { pause(i) }))
			case 3:
				m.after(anyStream(), anyStream())
			case 4, 5:
				must(m.QueryEvent(event))
				event = m.record(anyStream())
			}
		}
		m.ok(m.Synchronize())
		return m.logged(log)
	}
	for seed := uint64(1); seed <= 8; seed++ {
		fast := run(seed, func(uint32) {})
		slow := run(seed, func(step uint32) {
			if time.Sleep(100 * time.Microsecond); step == launches/2 {
				time.Sleep(2 * laterPatience)
			}
		})
		if len(fast) != launches || slow != fast {
			t.Errorf("seed %d gives %s, and %s on a slow host", seed, fast, slow)
		}
	}
}

// A loop of plain loads is not seen to poll.
func TestSeededKernelsWaitForEachOtherWithNoTimer(t *testing.T) {
	for _, load := range []string{"ld.volatile", "ld"} {
		m := newMachine(t, Options{Seed: 1, Checks: WarnChecks})
		m.d.seeded.patience = time.Hour
		m.module = must(m.LoadModule(moduleWith(`.entry k(.param .u64 a) { .reg .b64 p; .reg .b32 v; .reg .pred q;
			ld.param.u64 p, [a]; red.add.u32 [p], 1; again: `+load+`.u32 v, [p]; setp.lt.u32 q, v, 2; @q bra again; }`), -1))
		flag := m.zeros(driver.DeviceMemory, 1)
		for range 2 {
			m.ok(m.Launch(m.config("k", 1, []driver.Ptr{flag}), m.newStream()))
		}
		m.ok(m.Synchronize())
		m.expect(flag, 2)
	}
}

func TestSeededWorkPassesABlockedHostFunction(t *testing.T) {
	m := newMachine(t, Options{Seed: 1})
	m.d.seeded.patience = time.Millisecond
	p, s := m.zeros(driver.DeviceMemory, 1), m.newStream()
	m.hold(m.newStream())
	m.store(s, p, 1, 5, 1)
	m.ok(m.SynchronizeStream(s))
	m.expect(p, 5)
}

// The stream is ready before there is memory to watch, and gets no other work.
func TestSeededWorkRunsForAHostThatOnlyWatches(t *testing.T) {
	m := newMachine(t, Options{Seed: 1})
	m.d.seeded.patience = time.Millisecond
	s := m.newStream()
	m.ok(m.Launch(m.config("empty", 1, nil), s))
	flag := must(m.Alloc(driver.PinnedMemory, 4))
	word(flag).Store(0)
	m.store(s, flag, 1, 5, 1)
	m.watch(flag, 5)
}

func TestASeededQueryStartsTheRestOfItsStream(t *testing.T) {
	m := newMachine(t, Options{Seed: 1})
	p, s := m.zeros(driver.DeviceMemory, 1), m.newStream()
	m.store(s, p, 1, 4, 1)
	first := m.record(s)
	m.store(s, p, 1, 5, 1)
	must(m.QueryEvent(first))
	m.watch(m.peek(p), 5)
}

// watch waits for a value with no call of the driver.
func (m *machine) watch(p driver.Ptr, want uint32) {
	m.Helper()
	for start := time.Now(); word(p).Load() != want; time.Sleep(time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			m.Fatal("the work never ran")
		}
	}
}
