package simt_test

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
	"github.com/cuasync/cuasync/internal/kernel/kerneltest"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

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
	l := simt.Launch{Grid: driver.Dim{X: 4, Y: 3, Z: 2}, Block: driver.Dim{X: 5, Y: 4, Z: 3}, Cluster: driver.Dim{X: 2, Y: 1, Z: 2}, Seed: 9}
	g, n := kerneltest.NewGPU(t), 24*60
	out := kerneltest.Upload(g, make([]record, n))
	if err := g.Launch(g.Kernel(kerneltest.Wrap("", body.String()), "k"), l, out, kerneltest.Upload(g, []uint32{0})); err != nil {
		t.Fatal(err)
	}
	seen := map[[2]driver.Dim]bool{}
	for _, r := range kerneltest.Download[record](g, out, n) {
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
	g := kerneltest.NewGPU(t)
	k := g.Kernel(kerneltest.Wrap("", "mov.u32 %r2, %nctaid.x; st.u32 [%ai], %r2;"), "k")
	for grid := 1; grid < 6; grid++ {
		out := kerneltest.Upload(g, make([]uint32, grid*40))
		if err := g.Run(k, grid, 40, out); err != nil || !slices.Equal(kerneltest.Download[uint32](g, out, grid*40), slices.Repeat([]uint32{uint32(grid)}, grid*40)) {
			t.Errorf("%d blocks: %v", grid, err)
		}
	}
}

func TestLaunchRequirements(t *testing.T) {
	for _, c := range []struct {
		directive string
		launch    simt.Launch
		want      driver.Code
	}{
		{".reqntid 64", simt.Launch{Grid: kerneltest.Along(1), Block: kerneltest.Along(64)}, driver.Success},
		{".reqntid 64", simt.Launch{Grid: kerneltest.Along(1), Block: kerneltest.Along(32)}, driver.ErrInvalidValue},
		{".maxntid 8, 8", simt.Launch{Grid: kerneltest.Along(1), Block: kerneltest.Along(64)}, driver.Success},
		{".reqnctapercluster 2", simt.Launch{Grid: kerneltest.Along(4), Block: kerneltest.Along(1)}, driver.Success},
		{".reqnctapercluster 2", simt.Launch{Grid: kerneltest.Along(4), Block: kerneltest.Along(1), Cluster: kerneltest.Along(4)}, driver.ErrInvalidClusterSize},
		{".explicitcluster", simt.Launch{Grid: kerneltest.Along(4), Block: kerneltest.Along(1)}, driver.ErrInvalidClusterSize},
		{".maxclusterrank 2", simt.Launch{Grid: kerneltest.Along(4), Block: kerneltest.Along(1), Cluster: kerneltest.Along(4)}, driver.ErrInvalidClusterSize},
		{"", simt.Launch{Grid: kerneltest.Along(264), Block: kerneltest.Along(1024), Cooperative: true}, driver.Success},
		{"", simt.Launch{Grid: kerneltest.Along(265), Block: kerneltest.Along(1024), Cooperative: true}, driver.ErrCooperativeLaunchTooLarge},
	} {
		g := kerneltest.NewGPU(t)
		k := g.Kernel(".version 8.0\n.target sm_90\n.address_size 64\n.entry k() "+c.directive+" { ret; }", "k")
		if err := g.Launch(k, c.launch); driver.CodeOf(err) != c.want {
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
	kerneltest.CheckPrograms(t, []kerneltest.Program{
		{Name: "a lock in a warp", Body: lock + critical + "bar.sync 0; ld.global.u32 %r15, [%b+4];", Want: kerneltest.Always(32)},
		{Name: "a lock in a grid", Grid: 6, Block: 48, Body: lock + critical + fmt.Sprintf(await, 288), Want: kerneltest.Always(288)},
		{Name: "a lock in shared memory", Declarations: ".shared .u32 s[2];", Block: 96, Want: kerneltest.Always(96), Body: `
			st.shared.v2.u32 [s], {0, 0}; bar.sync 0;
			acquire: atom.shared.exch.b32 %r2, [s], 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra acquire;
			ld.shared.u32 %r3, [s+4]; add.u32 %r3, %r3, 1; st.shared.u32 [s+4], %r3; membar.cta; st.volatile.shared.u32 [s], 0;
			bar.sync 0; ld.shared.u32 %r15, [s+4];`},
		{Name: "each lane waits for the next", Want: func(i int) int { return 32 - i }, Body: `
			mov.u32 %r15, 0; setp.eq.u32 %p1, %t, 31; @%p1 bra go;
			spin: ld.volatile.global.u32 %r15, [%bi+4]; setp.eq.u32 %p1, %r15, 0; @%p1 bra spin;
			go: add.u32 %r15, %r15, 1; st.volatile.global.u32 [%bi], %r15;`},
		{Name: "a polling loop that diverges", Want: kerneltest.Always(1), Body: `
			setp.eq.u32 %p1, %t, 31; @%p1 bra set; mov.u32 %r2, %t;
			spin: ld.volatile.global.u32 %r15, [%b]; add.u32 %r2, %r2, 1; and.b32 %r3, %r2, 1; setp.eq.u32 %p2, %r3, 0; @%p2 bra even;
			add.u32 %r2, %r2, 2; even: setp.eq.u32 %p1, %r15, 0; @%p1 bra spin;
			set: mov.u32 %r15, 1; st.volatile.global.u32 [%b], 1;`},
		{Name: "a loop that does not look like polling", Want: kerneltest.Always(1), Body: `
			setp.eq.u32 %p1, %t, 31; @%p1 bra set;
			spin: ld.global.cv.u32 %r15, [%b]; setp.eq.u32 %p1, %r15, 0; @%p1 bra spin;
			set: mov.u32 %r15, 1; st.global.u32 [%b], 1;`},
		{Name: "a barrier of the grid", Grid: 500, Block: 8, Body: "red.global.add.u32 [%b+4], 1;" + fmt.Sprintf(await, 4000), Want: kerneltest.Always(4000)},
		{Name: "blocks that poll between barriers", Grid: 3, Block: 64, Want: kerneltest.Always(192), Body: `red.release.gpu.global.add.u32 [%b], 1;
			again: ld.volatile.global.u32 %r15, [%b]; setp.ne.u32 %p1, %r15, 192; bar.red.or.pred %p1, 0, %p1; @%p1 bra again;`},
	})
}

func TestKernelsThatWaitForEachOtherProgress(t *testing.T) {
	g := kerneltest.NewGPU(t)
	k := g.Kernel(kerneltest.Wrap("", "red.add.u32 [%a], 1; spin: atom.add.u32 %r2, [%a], 0; setp.lt.u32 %p1, %r2, 8; @%p1 bra spin;"), "k")
	counter := kerneltest.Upload(g, []uint32{0})
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if err := g.Run(k, 2, 1, counter); err != nil {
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
		g := kerneltest.NewGPU(t)
		k := g.Kernel(kerneltest.Wrap(kerneltest.DeclarePrintf+`.global .b8 f[2] = {65, 0};
			.func tree(.reg .u32 n) { .reg .pred p; .reg .u32 m; setp.eq.u32 p, n, 0; @p ret; sub.u32 m, n, 1; call tree, (m); call tree, (m); }`,
			"mov.u64 %d1, f; call (%r2), vprintf, (%d1, %d1);"+loop), "k")
		var c cancelOnWrite
		if err := k.Run(&simt.Launch{Grid: kerneltest.Along(3), Block: kerneltest.Along(64), Args: make([]byte, 16), Memory: g, Output: &c, Cancel: &c.Bool}); !errors.Is(err, simt.ErrCanceled) {
			t.Errorf("%s: got %v", loop, err)
		}
	}
}

func TestSeedsPickRepeatableOrders(t *testing.T) {
	p := kerneltest.Program{Block: 256, Body: "atom.global.add.u32 %r15, [%b], 1;", Want: kerneltest.Always(0)}
	order := func(seed uint64) []uint32 {
		tickets, _, err := p.Launch(kerneltest.NewGPU(t), seed)
		if err != nil {
			t.Fatal(err)
		}
		return tickets
	}
	if !slices.IsSorted(order(0)) || slices.Equal(order(1), order(2)) || !slices.Equal(order(1), order(1)) {
		t.Errorf("the orders of warps are %v, %v and %v", order(0), order(1), order(2))
	}
	blocks := simt.ClusterOrder(simt.Launch{Grid: kerneltest.Along(360), Block: kerneltest.Along(1), Seed: 5})
	if slices.IsSorted(blocks) || len(slices.Compact(slices.Sorted(slices.Values(blocks)))) != 360 {
		t.Errorf("the order of blocks is %v", blocks)
	}
}

func TestWarmLaunchesDoNotAllocate(t *testing.T) {
	g := kerneltest.NewGPU(t)
	k := g.Kernel(kerneltest.Wrap(".shared .u32 s;", "st.shared.u32 [s], 1; bar.sync 0; ld.u32 %r2, [%a]; st.u32 [%bi], %r2;"), "k")
	args := kerneltest.Download[byte](g, kerneltest.Upload(g, []uint64{kerneltest.Upload(g, []uint32{1}), kerneltest.Upload(g, make([]uint32, 128))}), 16)
	l := &simt.Launch{Grid: kerneltest.Along(1), Block: kerneltest.Along(128), Args: args, Memory: g, Footprint: new(access.Footprint)}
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

func TestFourthComponentsAreZero(t *testing.T) {
	kerneltest.CheckPrograms(t, []kerneltest.Program{
		{Body: "mov.u32 %r2, %tid.w; mov.u32 %r3, %ntid.w; add.u32 %r15, %r2, %r3;", Want: kerneltest.Always(0)},
	})
}

// Cooperative groups keep the grid's barrier at the address in %envreg1 and %envreg2.
func TestCooperativeLaunchHasAWorkspace(t *testing.T) {
	g := kerneltest.NewGPU(t)
	k := g.Kernel(kerneltest.Wrap("", `mov.u32 %r2, %envreg2; mov.u32 %r3, %envreg1; mov.b64 %d1, {%r2, %r3};
		atom.global.add.u32 %r4, [%d1], 1; red.global.add.u32 [%a], %r4;`), "k")
	out := kerneltest.Upload(g, []uint32{0})
	if err := g.Launch(k, simt.Launch{Grid: kerneltest.Along(4), Block: kerneltest.Along(1), Cooperative: true}, out, out); err != nil {
		t.Fatal(err)
	}
	kerneltest.ExpectWords(g, out, 0+1+2+3)
}
