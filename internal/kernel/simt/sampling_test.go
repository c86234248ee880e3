package simt_test

import (
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// Each thread passes n barriers, with a store of its own before each. Then, if racy is set or the
// word at flag is, all the threads store different values to one word.
const lateRace = `.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 flag, .param .u32 n, .param .u32 racy) {
	.shared .align 4 .u32 words[64];
	.reg .b32 i, t, own, r, f;
	.reg .b64 a;
	.reg .pred p;
	mov.u32 t, %tid.x;
	mov.u32 own, words;
	mad.lo.u32 own, t, 4, own;
	ld.param.u32 i, [n];
again:
	st.shared.u32 [own], i;
	bar.sync 0;
	sub.u32 i, i, 1;
	setp.ne.u32 p, i, 0;
	@p bra again;
	ld.param.u64 a, [flag];
	ld.global.u32 f, [a];
	ld.param.u32 r, [racy];
	or.b32 r, r, f;
	setp.ne.u32 p, r, 0;
	@p st.shared.u32 [words], t;
}`

func TestLaunchWithOtherInputsIsWatchedAgain(t *testing.T) {
	const threads = 64
	barriers := uint32(2 * simt.WatchedAccesses / threads)
	for _, c := range []struct {
		name          string
		racy, flagged uint32
		uploads       uint64
		found         bool
	}{
		{"other arguments", 1, 0, 0, true},
		{"data from the host", 0, 1, 1, true},
		{"a repeat, which is sampled", 0, 1, 0, false},
	} {
		g := kerneltest.NewGPU(t)
		g.Lenient = true
		k, flag := g.Kernel(lateRace, "k"), kerneltest.Upload(g, []uint32{0})
		if err := g.Run(k, 1, threads, flag, barriers, uint32(0)); err != nil || len(g.Warnings) > 0 {
			t.Fatal(err, g.Warnings)
		}
		*raw.At[uint32](raw.Address(flag)) = c.flagged
		if err := g.Launch(k, simt.Launch{Grid: kerneltest.Along(1), Block: kerneltest.Along(threads), Uploads: c.uploads}, flag, barriers, c.racy); err != nil {
			t.Fatal(err)
		}
		if found := len(g.Warnings) > 0 && strings.Contains(g.Warnings[0].Text(), "shared-memory race"); found != c.found {
			t.Errorf("%s: the warnings are %v", c.name, g.Warnings)
		}
	}
}
