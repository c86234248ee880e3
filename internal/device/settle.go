package device

import (
	"context"

	"github.com/cuasync/cuasync/internal/driver"
)

// Settle waits for the work that has reached any device. It stands in for the
// waits that some driver calls make without promising to. Unlike them it gives up
// on work that seems to wait for the caller, and does not wait for that again.
func (rt *Runtime) Settle() {
	if e := rt.stuck.Load(); e != nil {
		if ready, _ := e.Poll(); !ready {
			return
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), settlePatience)
	defer cancel()
	for _, e := range rt.fence(issuedWork) {
		if waitForAll(ctx, []*Event{e}) != nil {
			rt.stuck.Store(e)
			return
		}
	}
}

// FreeBarrier is for programs that take a free for a wait, as cuMemFree often is
// one. Only a program with memory that both sides can reach is able to tell, so
// it does nothing if there is none besides b, which is about to be freed. Nor does
// it once Settle has given up: such a program would hang in a free that waited.
func (rt *Runtime) FreeBarrier(b *Block) {
	others := rt.hostVisible.Load()
	if b.kind != driver.DeviceMemory {
		others--
	}
	if others > 0 && rt.stuck.Load() == nil {
		rt.Settle()
	}
}

// whileIdle calls f if no work is unfinished, and keeps new work back meanwhile.
// It sets frozen before it reads each lane's busy flag, and a stream does the
// reverse, so that one of the two sees the other.
func (rt *Runtime) whileIdle(f func()) {
	rt.freezing.Lock()
	defer rt.freezing.Unlock()
	rt.frozen.Store(true)
	defer rt.frozen.Store(false)
	if rt.quiet(nil) {
		f()
	}
}

func (rt *Runtime) awaitThaw() {
	if rt.frozen.Load() {
		rt.freezing.RLock()
		defer rt.freezing.RUnlock()
	}
}
