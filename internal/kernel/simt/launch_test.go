package simt

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// wrap makes a kernel k(a, b) of a body, which starts on line 10. In it %a and %b
// are the two pointers, %t is the thread's index in its block, %i its index in the
// grid, and %ai and %bi point at the 32-bit elements of that index.
func wrap(declarations, body string) string {
	return `.version 8.3
.target sm_90
.address_size 64
` + declarations + `
.visible .entry k(.param .u64 pa, .param .u64 pb) {
.reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<16>, %t, %i; .reg .b64 %d<16>, %a, %b, %ai, %bi; .reg .b128 %q<4>;
ld.param.u64 %a, [pa]; ld.param.u64 %b, [pb];
mov.u32 %t, %tid.x; mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mad.lo.s32 %i, %r0, %r1, %t;
mul.wide.u32 %d0, %i, 4; add.s64 %ai, %a, %d0; add.s64 %bi, %b, %d0;
` + body + "\n}\n"
}

// program is a kernel body for wrap. Unless it says otherwise, it runs as one warp.
// Both of its buffers start as zeros, with a word for each thread and at least 64.
type program struct {
	name, declarations, body string
	grid, block              int
	// want gives each thread's word of a, which the thread leaves in %r15.
	want func(thread int) int
}

func (p program) launch(g *testGPU, seed uint64) (a, b []uint32, err error) {
	g.t.Helper()
	grid, block := max(p.grid, 1), p.block
	if block == 0 {
		block = ir.WarpSize
	}
	body := p.body
	if p.want != nil {
		body += "\nst.global.u32 [%ai], %r15;"
	}
	n := max(grid*block, 64)
	pa, pb := upload(g, make([]uint32, n)), upload(g, make([]uint32, n))
	err = g.launch(g.kernel(wrap(p.declarations, body), "k"), Launch{Grid: along(grid), Block: along(block), Seed: seed}, pa, pb)
	return download[uint32](g, pa, n)[:grid*block], download[uint32](g, pb, n), err
}

// checkPrograms runs each in its natural order and under several seeds.
func checkPrograms(t *testing.T, programs []program) {
	t.Helper()
	for _, p := range programs {
		t.Run(p.name, func(t *testing.T) {
			for seed := range uint64(4) {
				got, _, err := p.launch(newTestGPU(t), seed)
				if err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				for i := range got {
					if want := uint32(p.want(i)); got[i] != want {
						t.Fatalf("seed %d: thread %d has %#x, want %#x", seed, i, got[i], want)
					}
				}
			}
		})
	}
}

func always(n int) func(int) int { return func(int) int { return n } }

func pick(condition bool, yes, no int) int {
	if condition {
		return yes
	}
	return no
}

func TestEveryThreadHasItsCoordinates(t *testing.T) {
	names := []string{"tid", "ntid", "ctaid", "nctaid", "cluster_ctaid", "cluster_nctaid", "clusterid", "nclusterid"}
	var body strings.Builder
	body.WriteString("atom.global.add.u32 %r2, [%b], 1; mad.wide.u32 %d1, %r2, 108, %a;\n")
	var registers []string
	for _, name := range names {
		registers = append(registers, name+".x", name+".y", name+".z")
	}
	for i, name := range append(registers, "laneid", "warpid", "cluster_ctarank") {
		fmt.Fprintf(&body, "mov.u32 %%r3, %%%s; st.global.u32 [%%d1+%d], %%r3;\n", name, 4*i)
	}
	type record struct {
		tid, ntid, ctaid, nctaid, inCluster, cluster, clusterID, clusters driver.Dim
		lane, warp, rank                                                  uint32
	}
	l := Launch{Grid: driver.Dim{X: 4, Y: 3, Z: 2}, Block: driver.Dim{X: 5, Y: 4, Z: 3}, Cluster: driver.Dim{X: 2, Y: 1, Z: 2}, Seed: 9}
	g, n := newTestGPU(t), 24*60
	out := upload(g, make([]record, n))
	if err := g.launch(g.kernel(wrap("", body.String()), "k"), l, out, upload(g, []uint32{0})); err != nil {
		t.Fatal(err)
	}
	seen := map[[2]driver.Dim]bool{}
	for _, r := range download[record](g, out, n) {
		t3, b := r.tid, r.ctaid
		linear := t3.X + 5*t3.Y + 20*t3.Z
		want := record{
			t3, l.Block, b, l.Grid, driver.Dim{X: b.X % 2, Z: b.Z}, l.Cluster, driver.Dim{X: b.X / 2, Y: b.Y}, driver.Dim{X: 2, Y: 3, Z: 1},
			linear % 32, linear / 32, b.X%2 + 2*b.Z,
		}
		if r != want || t3.X >= 5 || t3.Y >= 4 || t3.Z >= 3 || b.X >= 4 || b.Y >= 3 || b.Z >= 2 {
			t.Fatalf("got %v, want %v", r, want)
		}
		seen[[2]driver.Dim{t3, b}] = true
	}
	if len(seen) != n {
		t.Errorf("%d distinct threads ran, want %d", len(seen), n)
	}
}

// A warp keeps values from block to block, but not from launch to launch.
func TestEachLaunchSeesItsOwnArguments(t *testing.T) {
	g := newTestGPU(t)
	k := g.kernel(wrap("", "mov.u32 %r2, %nctaid.x; st.u32 [%ai], %r2;"), "k")
	for grid := 1; grid < 6; grid++ {
		out := upload(g, make([]uint32, grid*40))
		if err := g.run(k, grid, 40, out); err != nil || !slices.Equal(download[uint32](g, out, grid*40), slices.Repeat([]uint32{uint32(grid)}, grid*40)) {
			t.Errorf("%d blocks: %v", grid, err)
		}
	}
}

func TestLaunchRequirements(t *testing.T) {
	for _, c := range []struct {
		directive string
		launch    Launch
		want      driver.Code
	}{
		{".reqntid 64", Launch{Grid: along(1), Block: along(64)}, driver.Success},
		{".reqntid 64", Launch{Grid: along(1), Block: along(32)}, driver.ErrInvalidValue},
		{".maxntid 8, 8", Launch{Grid: along(1), Block: along(64)}, driver.Success},
		{".reqnctapercluster 2", Launch{Grid: along(4), Block: along(1)}, driver.Success},
		{".reqnctapercluster 2", Launch{Grid: along(4), Block: along(1), Cluster: along(4)}, driver.ErrInvalidClusterSize},
		{".explicitcluster", Launch{Grid: along(4), Block: along(1)}, driver.ErrInvalidClusterSize},
		{".maxclusterrank 2", Launch{Grid: along(4), Block: along(1), Cluster: along(4)}, driver.ErrInvalidClusterSize},
		{"", Launch{Grid: along(264), Block: along(1024), Cooperative: true}, driver.Success},
		{"", Launch{Grid: along(265), Block: along(1024), Cooperative: true}, driver.ErrCooperativeLaunchTooLarge},
	} {
		g := newTestGPU(t)
		k := g.kernel(".version 8.0\n.target sm_90\n.address_size 64\n.entry k() "+c.directive+" { ret; }", "k")
		if err := g.launch(k, c.launch); driver.CodeOf(err) != c.want {
			t.Errorf("%q with %+v: got %v, want %v", c.directive, c.launch, err, c.want)
		}
	}
}

func TestThreadsThatWaitForEachOtherProgress(t *testing.T) {
	const (
		lock     = "acquire: atom.acquire.gpu.global.cas.b32 %r2, [%b], 0, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra acquire;"
		critical = "ld.global.u32 %r3, [%b+4]; add.u32 %r3, %r3, 1; st.global.u32 [%b+4], %r3; atom.release.gpu.global.exch.b32 %r2, [%b], 0;"
		await    = "await: ld.acquire.gpu.global.u32 %%r15, [%%b+4]; setp.ne.u32 %%p2, %%r15, %d; @%%p2 bra await;"
	)
	checkPrograms(t, []program{
		{name: "a lock in a warp", body: lock + critical + "bar.sync 0; ld.global.u32 %r15, [%b+4];", want: always(32)},
		{name: "a lock in a grid", grid: 6, block: 48, body: lock + critical + fmt.Sprintf(await, 288), want: always(288)},
		{name: "a lock in shared memory", declarations: ".shared .u32 s[2];", block: 96, want: always(96), body: `
			st.shared.v2.u32 [s], {0, 0}; bar.sync 0;
			acquire: atom.shared.exch.b32 %r2, [s], 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra acquire;
			ld.shared.u32 %r3, [s+4]; add.u32 %r3, %r3, 1; st.shared.u32 [s+4], %r3; membar.cta; st.volatile.shared.u32 [s], 0;
			bar.sync 0; ld.shared.u32 %r15, [s+4];`},
		{name: "each lane waits for the next", want: func(i int) int { return 32 - i }, body: `
			mov.u32 %r15, 0; setp.eq.u32 %p1, %t, 31; @%p1 bra go;
			spin: ld.volatile.global.u32 %r15, [%bi+4]; setp.eq.u32 %p1, %r15, 0; @%p1 bra spin;
			go: add.u32 %r15, %r15, 1; st.volatile.global.u32 [%bi], %r15;`},
		{name: "a polling loop that diverges", want: always(1), body: `
			setp.eq.u32 %p1, %t, 31; @%p1 bra set; mov.u32 %r2, %t;
			spin: ld.volatile.global.u32 %r15, [%b]; add.u32 %r2, %r2, 1; and.b32 %r3, %r2, 1; setp.eq.u32 %p2, %r3, 0; @%p2 bra even;
			add.u32 %r2, %r2, 2; even: setp.eq.u32 %p1, %r15, 0; @%p1 bra spin;
			set: mov.u32 %r15, 1; st.volatile.global.u32 [%b], 1;`},
		{name: "a loop that does not look like polling", want: always(1), body: `
			setp.eq.u32 %p1, %t, 31; @%p1 bra set;
			spin: ld.global.cv.u32 %r15, [%b]; setp.eq.u32 %p1, %r15, 0; @%p1 bra spin;
			set: mov.u32 %r15, 1; st.global.u32 [%b], 1;`},
		{name: "a barrier of the grid", grid: 500, block: 8, body: "red.global.add.u32 [%b+4], 1;" + fmt.Sprintf(await, 4000), want: always(4000)},
		{name: "blocks that poll between barriers", grid: 3, block: 64, want: always(192), body: `red.release.gpu.global.add.u32 [%b], 1;
			again: ld.volatile.global.u32 %r15, [%b]; setp.ne.u32 %p1, %r15, 192; bar.red.or.pred %p1, 0, %p1; @%p1 bra again;`},
	})
}

func TestKernelsThatWaitForEachOtherProgress(t *testing.T) {
	g := newTestGPU(t)
	k := g.kernel(wrap("", "red.add.u32 [%a], 1; spin: atom.add.u32 %r2, [%a], 0; setp.lt.u32 %p1, %r2, 8; @%p1 bra spin;"), "k")
	counter := upload(g, []uint32{0})
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if err := g.run(k, 2, 1, counter); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

// cancelOnWrite cancels a launch once its kernel has printed.
type cancelOnWrite struct{ atomic.Bool }

func (c *cancelOnWrite) Write(b []byte) (int, error) {
	c.Store(true)
	return len(b), nil
}

func TestEndlessKernelsCanBeCanceled(t *testing.T) {
	for _, loop := range []string{"l: bra l;", "l: bar.sync 0; bra l;", "l: nanosleep.u32 9; bra l;", "mov.u32 %r2, 200; call tree, (%r2);"} {
		g := newTestGPU(t)
		k := g.kernel(wrap(declarePrintf+`.global .b8 f[2] = {65, 0};
			.func tree(.reg .u32 n) { .reg .pred p; .reg .u32 m; setp.eq.u32 p, n, 0; @p ret; sub.u32 m, n, 1; call tree, (m); call tree, (m); }`,
			"mov.u64 %d1, f; call (%r2), vprintf, (%d1, %d1);"+loop), "k")
		var c cancelOnWrite
		if err := k.Run(&Launch{Grid: along(3), Block: along(64), Args: make([]byte, 16), Memory: g, Output: &c, Cancel: &c.Bool}); !errors.Is(err, ErrCanceled) {
			t.Errorf("%s: got %v", loop, err)
		}
	}
}

func TestSeedsPickRepeatableOrders(t *testing.T) {
	p := program{block: 256, body: "atom.global.add.u32 %r15, [%b], 1;", want: always(0)}
	order := func(seed uint64) []uint32 {
		tickets, _, err := p.launch(newTestGPU(t), seed)
		if err != nil {
			t.Fatal(err)
		}
		return tickets
	}
	if !slices.IsSorted(order(0)) || slices.Equal(order(1), order(2)) || !slices.Equal(order(1), order(1)) {
		t.Errorf("the orders of warps are %v, %v and %v", order(0), order(1), order(2))
	}
	l := launch{Launch: Launch{Grid: along(360), Block: along(1), Seed: 5}}
	l.plan(&Kernel{})
	var blocks []uint32
	for n := range l.count {
		blocks = append(blocks, l.clusterID(n).X)
	}
	if slices.IsSorted(blocks) || len(slices.Compact(slices.Sorted(slices.Values(blocks)))) != 360 {
		t.Errorf("the order of blocks is %v", blocks)
	}
}

func TestWarmLaunchesDoNotAllocate(t *testing.T) {
	g := newTestGPU(t)
	k := g.kernel(wrap(".shared .u32 s;", "st.shared.u32 [s], 1; bar.sync 0; ld.u32 %r2, [%a]; st.u32 [%bi], %r2;"), "k")
	args := download[byte](g, upload(g, []uint64{upload(g, []uint32{1}), upload(g, make([]uint32, 128))}), 16)
	l := &Launch{Grid: along(1), Block: along(128), Args: args, Memory: g, Footprint: new(access.Footprint)}
	// Under the race detector a sync.Pool drops workers at random, so the best run counts.
	fewest := 1.0
	for range 50 {
		fewest = min(fewest, testing.AllocsPerRun(1, func() {
			if err := k.Run(l); err != nil {
				t.Fatal(err)
			}
		}))
	}
	if fewest != 0 {
		t.Error("every launch allocates")
	}
}
