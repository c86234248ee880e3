package simt

import (
	"io"
	"math/bits"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/engine"
	"github.com/cuasync/cuasync/internal/kernel/raw"
)

// Launch describes one run of a kernel.
type Launch struct {
	Grid, Block driver.Dim
	Cluster     driver.Dim // zero for none
	SharedBytes uint32     // of dynamic shared memory
	Cooperative bool
	Args        []byte // laid out as Kernel.Params says

	Memory access.Memory
	// Seed picks the order of blocks and warps. Zero is the order of their indices.
	Seed uint64
	// Strict makes hazards faults, and watches the shared memory of every block.
	Strict bool
	// Uploads counts the copies from the host so far. If it has changed, the same arguments may lead to other data.
	Uploads uint64

	// Output gets device printf, Errors the messages of failed assertions, and
	// Warn the first few hazards of each kind in the kernel. A launch calls them
	// one at a time. Any may be nil.
	Output, Errors io.Writer
	Warn           func(*check.Fault)
	// LongLoop, unless it is nil, is called when a block has gone round its loops so often that it may be
	// waiting for another kernel or the host. Each of the launch's goroutines calls it at most once.
	LongLoop func()

	Cancel    *atomic.Bool      // stops the launch when set; may be nil
	Footprint *access.Footprint // is overwritten with the memory touched; may be nil
}

// launch is what the workers of a running launch share.
type launch struct {
	Launch
	id       uint64
	variant  *variant
	first    *worker
	sampling bool // a launch like it has been watched at length
	shape    shape
	clusters driver.Dim // the grid, counted in clusters
	count    uint64     // of clusters
	// The nth cluster to start is number (n*stride + offset) % count.
	stride, offset uint64

	// workspace is where cooperative groups keep the grid's barrier. It is on Go's
	// heap, which does not move.
	workspace *check.Region
	barrier   []byte

	started  time.Duration
	workers  uint64
	helpers  []*worker
	checkers []*access.Checker // those of the helpers
	helping  sync.WaitGroup
	output   sync.Mutex
	failure  atomic.Pointer[error]

	_       [raw.CacheLineBytes]byte
	claimed atomic.Uint64
}

var (
	launches atomic.Uint64
	epoch    = time.Now()
)

// Run executes a launch on the calling goroutine, and on others too if it proves
// long. Any number of launches may run at once. A bug in the kernel gives a
// [*Fault]. Run retains nothing of l.
func (k *Kernel) Run(l *Launch) error {
	wk := k.newWorker()
	run := &wk.own
	run.Launch = *l
	if err := k.Check(&run.Launch); err != nil {
		return err
	}
	if run.first = wk; run.variant == nil || run.variant.block != l.Block {
		run.variant = k.variantFor(l.Block)
	}
	if k.Policy.Choice == engine.Compiler {
		if err := run.variant.Compile(); err != nil {
			return k.refuse(driver.ErrLaunchFailed, "CUASYNC_ENGINE is compiler, but %w", err)
		}
	}
	run.sampling = run.variant.watched.cover(l)
	run.plan(k)
	wk.work(run)
	run.helping.Wait()
	if wk.rounds > 1 && run.variant.WantsTime() {
		run.variant.NoteLaunch(time.Since(epoch) - run.started)
	}
	if failure := run.failure.Load(); failure != nil {
		// Workers that stopped halfway are not fit for reuse.
		if l.Footprint != nil {
			l.Footprint.Reset()
		}
		return *failure
	}
	wk.checker.Collect(l.Footprint, run.checkers)
	for _, helper := range run.helpers {
		helper.launch = nil
		k.workers.Put(helper)
	}
	clear(run.helpers)
	clear(run.checkers)
	run.Launch, run.helpers, run.checkers = Launch{}, run.helpers[:0], run.checkers[:0]
	k.workers.Put(wk)
	return nil
}

func (l *launch) plan(k *Kernel) {
	size := l.Cluster
	if size == (driver.Dim{}) {
		size = driver.Dim{X: 1, Y: 1, Z: 1}
	}
	l.id = launches.Add(1)
	l.shape = shape{block: l.Block, cluster: size, sharedEnd: k.shared.End(l.SharedBytes)}
	l.clusters = driver.Dim{X: l.Grid.X / size.X, Y: l.Grid.Y / size.Y, Z: l.Grid.Z / size.Z}
	l.count = l.clusters.Volume()
	l.claimed.Store(0)
	if l.workspace = nil; l.Cooperative {
		l.barrier = make([]byte, raw.CacheLineBytes)
		l.workspace = &check.Region{Base: uint64(raw.AddressOf(l.barrier)), Size: raw.CacheLineBytes, Name: "the grid's workspace"}
		l.Memory = withWorkspace{l.Memory, l.workspace}
	}
	l.stride, l.offset, l.workers = 1, 0, 1
	if l.count == 1 {
		return
	}
	l.started = time.Since(epoch)
	if l.Seed != 0 {
		var random rand.PCG
		random.Seed(l.Seed, 0)
		l.stride, l.offset = random.Uint64()%l.count, random.Uint64()%l.count
		for gcd(l.stride, l.count) != 1 {
			l.stride++
		}
	}
}

func (l *launch) workspaceAddress() uint64 {
	if l.workspace == nil {
		return 0
	}
	return l.workspace.Base
}

// withWorkspace is the memory of a cooperative launch.
type withWorkspace struct {
	access.Memory
	workspace *check.Region
}

func (m withWorkspace) Find(address uint64) (*check.Region, error) {
	if address-m.workspace.Base < m.workspace.Size {
		return m.workspace, nil
	}
	return m.Memory.Find(address)
}

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// clusterID returns the coordinates of the nth cluster to start.
func (l *launch) clusterID(n uint64) driver.Dim {
	if l.Seed != 0 {
		high, low := bits.Mul64(n, l.stride)
		n = (bits.Rem64(high, low, l.count) + l.offset) % l.count
	}
	return coordinates(n, l.clusters)
}

// claim takes clusters that no worker has. Neighbors stay together, for the sake
// of caches and footprints, in runs that shrink as the launch nears its end.
func (l *launch) claim(most uint64) (first, end uint64) {
	n := uint64(1)
	if most > 1 {
		n = min(max(l.unclaimed()/(4*l.workers), 1), most)
	}
	end = l.claimed.Add(n)
	return min(end-n, l.count), min(end, l.count)
}

func (l *launch) unclaimed() uint64 { return l.count - min(l.claimed.Load(), l.count) }

// startHelpers starts helpers once the launch has run for long enough to pay for them.
// It reports whether there is no need to ask again.
func (l *launch) startHelpers(k *Kernel) bool {
	left := l.unclaimed()
	if left == 0 {
		return true
	}
	if time.Since(epoch)-l.started < soloTime {
		return false
	}
	l.workers = min(uint64(min(runtime.GOMAXPROCS(0), runtime.NumCPU())), left+1)
	for range l.workers - 1 {
		helper := k.newWorker()
		l.helpers, l.checkers = append(l.helpers, helper), append(l.checkers, &helper.checker)
		l.helping.Go(func() { helper.work(l) })
	}
	return true
}

func (l *launch) fail(err error) { l.failure.CompareAndSwap(nil, &err) }

// stopped reports whether the launch has failed or been canceled.
func (l *launch) stopped() bool {
	if l.Cancel != nil && l.Cancel.Load() {
		l.fail(ErrCanceled)
	}
	return l.failure.Load() != nil
}
