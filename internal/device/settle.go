package device

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/driver"
)

// settler makes the waits that a program did not ask for. They last as long as
// the work does, unless that could be a kernel which is waiting for the caller.
type settler struct {
	// Blocking, if set before the runtime is used, is wrapped around each such wait.
	Blocking func(wait func())

	patience atomic.Int64 // a time.Duration
	// stuck is an event for which a wait was given up.
	stuck  atomic.Pointer[Event]
	warned sync.Once

	pacing    sync.Mutex
	freedHost uint64   // bytes, since window was taken
	window    []*Event // a fence

	// While frozen is set, freezing is held and no idle driver stream takes work.
	frozen   atomic.Bool
	freezing sync.RWMutex
}

func (rt *Runtime) block(wait func()) {
	if rt.Blocking == nil {
		wait()
	} else {
		rt.Blocking(wait)
	}
}

// settle waits for the work that has reached any device, and reports whether it
// did. Giving up halves its patience, so that a loop of such waits does not crawl.
func (rt *Runtime) settle() bool {
	switch {
	case rt.quiet(nil):
		return true
	case rt.stillStuck():
		return false
	case rt.outwait(rt.fence(issuedWork)):
		return true
	default:
		rt.patience.Store(max(rt.patience.Load()/2, int64(leastPatience)))
		return false
	}
}

func (rt *Runtime) stillStuck() bool {
	e := rt.stuck.Load()
	return e != nil && !e.ready()
}

// outwait reports whether it has waited for all the events.
func (rt *Runtime) outwait(events []*Event) bool {
	if events = slices.DeleteFunc(events, (*Event).ready); len(events) == 0 {
		return true
	}
	rt.block(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Duration(rt.patience.Load()))
		defer cancel()
		if waitForAll(ctx, events) != nil && !slices.ContainsFunc(rt.Devices(), (*Device).mayWaitForHost) {
			_ = waitForAll(context.Background(), events) // Only a context ends it early.
		}
	})
	if events = slices.DeleteFunc(events, (*Event).ready); len(events) == 0 {
		return true
	}
	rt.stuck.Store(events[0])
	return false
}

// mayWaitForHost reports whether the device has code that polls memory, or that is unknown.
func (d *Device) mayWaitForHost() bool {
	return d.adopted || slices.ContainsFunc(d.pool.list(), func(ds *driverStream) bool { return ds.foreign }) ||
		slices.ContainsFunc(d.modules.list(), func(c *code) bool { return c.polls() })
}

// barrier stands in for the wait that some driver calls make without promising
// to. A program may rely on that, so it is told if the wait was cut short.
func (rt *Runtime) barrier(operation string) {
	for _, d := range rt.Devices() {
		if d.held.len() > 0 {
			d.releaseHeld() // Work whose token has completed counts, though it may not have been let go yet.
		}
	}
	if !rt.settle() {
		rt.warned.Do(func() {
			fmt.Fprintf(os.Stderr, "cuasync: warning: %s did not wait for a running kernel, which may be waiting for the host; "+
				"synchronize before using that kernel's results or releasing its host memory\n", operation)
		})
	}
}

// FreeBarrier is for programs that take a free for a wait, as cuMemFree often is
// one. Only a program with memory that both sides can reach is able to tell, so
// it does nothing if there is none besides b, which is about to be freed.
func (rt *Runtime) FreeBarrier(b *Block) {
	others := rt.hostVisible.Load()
	if b.kind != driver.DeviceMemory {
		others--
	}
	if others > 0 {
		rt.barrier("freeing device memory")
	}
}

// noteFreedHost counts freed pinned or managed memory that the device may still use.
func (rt *Runtime) noteFreedHost(bytes uint64) {
	rt.pacing.Lock()
	defer rt.pacing.Unlock()
	rt.freedHost += bytes
}

// pace keeps a loop that allocates, fills and frees host memory within two windows
// of the device. Nothing else would stop it before the host's memory ran out.
func (rt *Runtime) pace() {
	var earlier []*Event
	rt.pacing.Lock()
	if rt.freedHost >= hostWindowBytes {
		earlier, rt.window, rt.freedHost = rt.window, rt.fence(issuedWork), 0
	}
	rt.pacing.Unlock()
	if len(earlier) > 0 && !rt.stillStuck() {
		rt.outwait(earlier)
	}
}

// whileIdle calls f if no work is unfinished, and keeps new work back meanwhile.
// It sets frozen before it reads each driver stream's busy flag, and a stream does the
// reverse, so that one of the two sees the other.
func (rt *Runtime) whileIdle(f func()) {
	rt.freezing.Lock()
	defer rt.freezing.Unlock()
	rt.frozen.Store(true)
	defer rt.frozen.Store(false)
	if !rt.holdsWork() && rt.quiet(nil) {
		f()
	}
}

func (rt *Runtime) awaitThaw() {
	if rt.frozen.Load() {
		rt.freezing.RLock()
		defer rt.freezing.RUnlock()
	}
}
