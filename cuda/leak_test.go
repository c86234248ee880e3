package cuda

import (
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"testing"

	"github.com/cuasync/cuasync/async"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// Goroutines call the API at random, on two devices, through injected faults and
// a Close that comes at any moment. Errors are expected. The emulator's own counts
// then judge what is left, which Device.Stats could not do for itself.
func TestNothingOutlivesTheRuntime(t *testing.T) {
	image, err := os.ReadFile("../internal/test/suite/testdata/kernels.ptx")
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(48) {
		random := rand.New(rand.NewPCG(seed, 0))
		t.Setenv("CUASYNC_MEMORY_POOL", []string{"on", "off", "auto"}[seed%3])
		// Not both: exhausted memory waits patiently for held work to free some.
		holds, failAlloc := seed%2 == 0, seed%2*random.Uint64N(30)
		r, err := OpenEmulator(EmulatorOptions{
			Devices: 2, Seed: seed, FailAlloc: failAlloc, FailLaunch: random.Uint64N(60), Checks: NoChecks, Warnings: io.Discard,
		})
		if err != nil {
			t.Fatal(err)
		}
		users := make([]user, 3)
		var group sync.WaitGroup
		for i := range users {
			users[i] = user{Rand: rand.New(rand.NewPCG(seed, uint64(i+1))), runtime: r, image: image, holds: holds}
			group.Go(users[i].run)
		}
		group.Wait()
		_ = r.Close()
		for _, u := range users {
			for _, w := range u.waits {
				_ = w.Wait(t.Context()) // A token left pending hangs the test.
			}
		}
		if stats := r.inner.Driver().(*emu.Driver).Stats(); stats.Live != (emu.Live{}) || stats.Pending != 0 {
			t.Errorf("seed %d left %+v, and %d operations", seed, stats.Live, stats.Pending)
		}
	}
}

// user makes random calls, and keeps every awaitable that it gets.
type user struct {
	*rand.Rand
	runtime *Runtime
	image   []byte
	holds   bool // whether to hold streams on the host
	waits   []async.Awaitable
}

func (u *user) run() {
	var streams []*Stream
	var module *Module
	for ordinal := range 4 {
		d, err := u.runtime.Device(ordinal % 2)
		if err == nil {
			module, err = d.LoadModule(u.image)
		}
		if err != nil {
			return
		}
		streams = append(streams, d.NewStream())
	}
	kernel, _ := module.Kernel("append")
	var buffers [4]Buffer[uint32]
	var graph *Graph
	gate := async.NewToken()
	for range 150 {
		s, b, other := streams[u.IntN(4)], &buffers[u.IntN(4)], buffers[u.IntN(4)]
		launch := func(s *Stream) error {
			if b.Len() == 0 {
				return nil
			}
			return s.Launch(kernel, Cover(1, 1), b.Arg(), Scalar(uint32(1)))
		}
		switch u.IntN(14) {
		case 0:
			_ = b.Free()
			*b, _ = Upload(s, []uint32{1, 2})
		case 1:
			_ = b.Free()
			*b, _ = AllocPinned[uint32](s, 2)
		case 2, 3:
			_ = launch(s)
		case 4:
			_ = b.CopyFrom(s, other)
		case 5:
			u.waits = append(u.waits, b.Read(s), s.Record(), s.RecordTimed())
		case 6:
			_ = s.After(streams[u.IntN(4)].Record())
		case 7:
			if u.holds {
				_ = s.After(gate)
			}
		case 8:
			gate.Complete([]error{nil, nil, nil, io.EOF}[u.IntN(4)])
			gate = async.NewToken()
		case 9:
			if graph != nil {
				_ = graph.Close()
			}
			graph, _ = s.Capture(launch)
		case 10:
			_ = s.LaunchGraph(graph)
		case 11:
			if graph != nil {
				_ = graph.Update(launch)
			}
		case 12:
			i := u.IntN(4)
			_ = streams[i].Close()
			streams[i] = streams[i].Device().NewStream()
		default:
			if u.IntN(40) == 0 {
				_ = u.runtime.Close()
			}
		}
	}
}
