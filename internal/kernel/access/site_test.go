package access_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
)

// One warp follows pointers into several allocations, for long enough that its load stops
// recording fragments and remembers each lane's region. The last pointer of one lane is bad.
func TestRememberedRegionsAreStillChecked(t *testing.T) {
	const rounds, words, badLane, tracked = 1024, 256, 7, 4
	text := kerneltest.Wrap("", fmt.Sprintf(`mad.wide.u32 %%d1, %%t, 8, %%a; mov.u32 %%r3, 0; mov.u32 %%r4, 0;
		loop: ld.global.u64 %%d2, [%%d1]; setp.eq.u64 %%p2, %%d2, 0; @%%p2 bra skip; ld.global.u32 %%r5, [%%d2+4]; add.u32 %%r4, %%r4, %%r5;
		skip: add.u64 %%d1, %%d1, 256; add.u32 %%r3, %%r3, 1; setp.lt.u32 %%p1, %%r3, %d; @%%p1 bra loop; st.global.u32 [%%bi], %%r4;`, rounds))
	for _, c := range []struct {
		name         string
		region       int    // of the bad lane, in the later rounds
		lastOffset   uint64 // of its last access
		want         error
		wantWarnings int
	}{
		{"the last word", 0, 4 * (words - 1), nil, 0},
		{"past the end", 0, 4 * words, driver.ErrIllegalAddress, 0},
		{"before the start", 0, 1<<64 - 4, driver.ErrIllegalAddress, 0},
		{"misaligned", 0, 2, driver.ErrMisalignedAddress, 0},
		{"unwritten", tracked, 4 * (words - 1), nil, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := kerneltest.NewGPU(t)
			g.Lenient = true
			var regions [tracked + 1]*check.Region
			for i := range regions {
				data := make([]uint32, words)
				for word := range data {
					data[word] = uint32(1000*i + word)
				}
				r, _ := g.Find(kerneltest.Upload(g, data))
				r.Shift = uint64(1+i) << 40
				r.Base -= r.Shift
				regions[i] = r
			}
			regions[tracked].TrackInitialization()
			regions[tracked].WrittenMap().Mark(0, 4*(words-1))
			table, want := make([]uint64, rounds*ir.WarpSize), make([]uint32, ir.WarpSize)
			for i := range table {
				round, lane := i/ir.WarpSize, i%ir.WarpSize
				region, offset := (lane+round/300)%tracked, uint64(4*(i*37%(words-1)))
				if lane == badLane && round > rounds/2 {
					if region = c.region; round == rounds-1 {
						offset = c.lastOffset
					}
				} else if i%61 == 0 {
					continue // The lane sits this round out.
				}
				table[i] = regions[region].Base + offset - 4
				want[lane] += uint32(1000*region) + uint32(offset/4)
			}
			out := kerneltest.Upload(g, make([]uint32, words))
			err := g.Run(g.Kernel(text, "k"), 1, ir.WarpSize, kerneltest.Upload(g, table), out)
			if !errors.Is(err, c.want) || len(g.Warnings) != c.wantWarnings {
				t.Fatalf("got %v, and the warnings %v", err, g.Warnings)
			}
			if got := kerneltest.Download[uint32](g, out, words)[:ir.WarpSize]; err == nil && !slices.Equal(got, want) {
				t.Errorf("the sums are %v, want %v", got, want)
			}
		})
	}
}
