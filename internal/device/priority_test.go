package device

import (
	"testing"

	"github.com/cuasync/cuasync/internal/driver/emu"
)

// Streams hand driver streams on along a chain, share them when all are busy, and give
// them back when closed. None of that may cross from one priority to another.
func TestWorkGoesToADriverStreamOfItsPriority(t *testing.T) {
	r := newRig(t, emu.Options{})
	context, counter, last := must(r.emu.Primary(0)), r.word(), r.NewStream()
	for i := range 6 * DriverStreamsPerPriority {
		priority := []int{0, -5, -5, -1, 0, -5}[i%6]
		s := must(r.NewPriorityStream(priority))
		r.ok(s.After(last.Record()), s.Fill(counter.ptr(), uint32(i), 4, 1))
		expect(t, "priority", must(context.StreamState(s.ds.handle)).Priority, priority)
		if i%5 == 0 {
			r.ok(s.Synchronize(r.ctx), last.Close())
		}
		last = s
	}
	r.ok(last.Synchronize(r.ctx))
	expect(t, "the last fill", counter.Load(), 6*DriverStreamsPerPriority-1)
	expect(t, "driver streams", len(r.pool.list()), len(*r.pool.own.Load())+2*DriverStreamsPerPriority)
}
