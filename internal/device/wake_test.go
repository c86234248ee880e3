package device

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/emu"
)

// timedContext's work ends at a set time, and like a GPU's takes none of the host's.
type timedContext struct {
	idleContext
	end *atomic.Pointer[time.Time]
}

func (c timedContext) QueryEvent(driver.Event) (bool, error) {
	return time.Until(*c.end.Load()) <= 0, nil
}

func processTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now) // That clock always exists.
	return time.Duration(now.Nano())
}

// BenchmarkWake reports how late a waiter wakes, and how many cores waiting takes. The delay
// is to stay under 1% of the kernel's time or 50 µs, whichever is more.
func BenchmarkWake(b *testing.B) {
	for _, length := range []time.Duration{50 * time.Microsecond, 5 * time.Millisecond, 20 * time.Millisecond, 500 * time.Millisecond} {
		b.Run(length.String(), func(b *testing.B) {
			emulator, end := must(emu.Open(emu.Options{})), new(atomic.Pointer[time.Time])
			d := must(New(emulator)).Adopt(timedContext{idleContext{must(emulator.Open(0))}, end}, 0)
			s, k := d.NewStream(), must(must(d.Modules().Load(kernelsPTX, -1)).Kernel("nothing"))
			var delays []time.Duration
			before := processTime()
			for b.Loop() {
				// The lengths vary a little, so that they end at any point of a pause.
				end.Store(new(time.Now().Add(length + length*time.Duration(len(delays)*37%100)/5000)))
				if s.Launch(k, &one, nil) != nil || s.Record().Wait(context.Background()) != nil {
					b.Fatal("the launch failed")
				}
				delays = append(delays, time.Since(*end.Load()))
			}
			slices.Sort(delays)
			b.ReportMetric(float64(processTime()-before)/float64(b.Elapsed()), "cores")
			b.ReportMetric(float64(delays[len(delays)/2].Microseconds()), "µs-late")
			b.ReportMetric(float64(delays[len(delays)*9/10].Microseconds()), "p90-µs-late")
		})
	}
}
