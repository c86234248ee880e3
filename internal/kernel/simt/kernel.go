package simt

import (
	"sync"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/engine"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/space"
)

// Kernel is a module's entry function. Goroutines may share it, and must not
// modify it.
type Kernel struct {
	Name              string
	Params            []driver.Param
	ParamBytes        int
	StaticSharedBytes int
	LocalBytes        int        // of the kernel's own stack frame
	MaxThreads        int        // per block
	RequiredCluster   driver.Dim // zero if any will do

	functions []*Function // of its module
	sources   *check.Sources
	Entry     *Function
	tuning    ptx.Tuning
	Policy    engine.Policy
	workers   sync.Pool
	warnings  [32]atomic.Int32 // by kind of hazard

	mu       sync.Mutex
	variants []*variant

	linked        sync.Once
	shared        space.SharedLayout
	registerBytes uint64 // of one warp, over all the functions that it may call
}

// NewKernel returns the kernel for one of a module's functions. It must be linked before it is used.
func NewKernel(f *ptx.Function, functions []*Function, sources *check.Sources, policy engine.Policy) (*Kernel, error) {
	offsets, size := ptx.Layout(f.Params)
	if size > maxParamBytes {
		return nil, f.Pos.Errorf("the parameters of %s take %d bytes; the limit is %d", f.Name, size, maxParamBytes)
	}
	k := &Kernel{
		Name:            f.Name,
		ParamBytes:      int(size),
		MaxThreads:      MaxBlockThreads,
		RequiredCluster: dimOf(f.Tuning.RequiredCluster),
		functions:       functions,
		sources:         sources,
		Entry:           functions[f.Index],
		tuning:          f.Tuning,
		Policy:          policy,
	}
	for i, p := range f.Params {
		k.Params = append(k.Params, driver.Param{Offset: uint32(offsets[i]), Size: uint32(p.Size)})
	}
	for _, bound := range [][3]uint32{f.Tuning.MaxThreads, f.Tuning.RequiredThreads} {
		if threads := dimOf(bound).Volume(); threads != 0 {
			k.MaxThreads = int(min(threads, uint64(k.MaxThreads)))
		}
	}
	return k, nil
}

func dimOf(d [3]uint32) driver.Dim { return driver.Dim{X: d[0], Y: d[1], Z: d[2]} }

// coordinates is the nth point of an extent, with x running fastest.
func coordinates(n uint64, extent driver.Dim) driver.Dim {
	if n < uint64(extent.X) {
		return driver.Dim{X: uint32(n)}
	}
	rows := n / uint64(extent.X)
	return driver.Dim{X: uint32(n % uint64(extent.X)), Y: uint32(rows % uint64(extent.Y)), Z: uint32(rows / uint64(extent.Y))}
}

// Link works out what depends on the functions that the kernel can reach, unless that has been done.
// Putting it off until a kernel is asked for keeps the time to load a module linear in its size.
func (k *Kernel) Link() { k.linked.Do(k.link) }

func (k *Kernel) link() {
	var variables []*ptx.Variable
	reserved := false
	for _, fn := range k.reachable() {
		variables = append(variables, fn.SharedVariables...)
		reserved = reserved || fn.UsesReserved
		k.registerBytes += uint64(fn.RegisterBytes)
	}
	k.shared = space.LayOutShared(variables, reserved)
	k.StaticSharedBytes = int(k.shared.StaticBytes())
	k.LocalBytes = int(k.Entry.StackBytes)
}

func (k *Kernel) reachable() []*Function {
	found, seen := []*Function{k.Entry}, map[*Function]bool{}
	sawAll := false
	for i := 0; i < len(found); i++ {
		callees := found[i].Callees
		if found[i].CallsIndirectly && !sawAll {
			callees, sawAll = k.functions, true
		}
		for _, callee := range callees {
			if !callee.Kernel && !seen[callee] {
				seen[callee] = true
				found = append(found, callee)
			}
		}
	}
	return found
}

// Check tests a launch against the kernel's own requirements, and sets l.Cluster
// if the kernel dictates it. The caller has passed it through [driver.Info.CheckLaunch].
func (k *Kernel) Check(l *Launch) error {
	threads := l.Block.Volume()
	required := dimOf(k.tuning.RequiredThreads)
	switch {
	case len(l.Args) < k.ParamBytes:
		return k.refuse(driver.ErrInvalidValue, "it takes %d bytes of arguments, and was given %d", k.ParamBytes, len(l.Args))
	case required != driver.Dim{} && required != l.Block:
		return k.refuse(driver.ErrInvalidValue, "block %s is not the %s of its .reqntid", check.DimText(l.Block), check.DimText(required))
	case k.StaticSharedBytes > SharedPerMultiprocessor || k.shared.End(l.SharedBytes) > 1<<space.RankShift:
		return k.refuse(driver.ErrLaunchOutOfResources, "%d bytes of static and %d of dynamic shared memory do not fit", k.StaticSharedBytes, l.SharedBytes)
	case k.registerBytes*uint64(warpsFor(threads)) > MaxRegisterBytes:
		return k.refuse(driver.ErrLaunchOutOfResources, "the registers of a block of %d threads exceed %d bytes", threads, MaxRegisterBytes)
	}
	if err := k.checkCluster(l); err != nil {
		return err
	}
	if l.Cooperative && l.Grid.Volume() > k.residentBlocks(l) {
		return k.refuse(driver.ErrCooperativeLaunchTooLarge, "a cooperative grid of %d blocks exceeds the %d that can be resident", l.Grid.Volume(), k.residentBlocks(l))
	}
	return nil
}

func (k *Kernel) checkCluster(l *Launch) error {
	var none driver.Dim
	if l.Cluster == none {
		l.Cluster = k.RequiredCluster
	}
	c, maxRank := l.Cluster, uint64(k.tuning.MaxClusterRank)
	switch {
	case c == none && k.tuning.ExplicitCluster:
		return k.refuse(driver.ErrInvalidClusterSize, "it has .explicitcluster, and was launched without a cluster")
	case c == none:
		return nil
	case k.RequiredCluster != none && c != k.RequiredCluster:
		return k.refuse(driver.ErrInvalidClusterSize, "cluster %s is not the %s of its .reqnctapercluster", check.DimText(c), check.DimText(k.RequiredCluster))
	case maxRank != 0 && c.Volume() > maxRank:
		return k.refuse(driver.ErrInvalidClusterSize, "cluster %s exceeds the %d blocks of its .maxclusterrank", check.DimText(c), maxRank)
	}
	return nil
}

func (k *Kernel) refuse(code driver.Code, format string, args ...any) error {
	return code.Errorf("kernel %s: "+format, append([]any{k.Name}, args...)...)
}

func warpsFor(threads uint64) int { return int((threads + ir.WarpSize - 1) / ir.WarpSize) }

// Occupancy is how many blocks of a size a multiprocessor holds at once.
func (k *Kernel) Occupancy(threads int, sharedBytes uint32) int {
	const sharedUnit = 128 // hardware hands out shared memory in these
	shared := (ReservedSharedPerBlock + k.StaticSharedBytes + int(sharedBytes) + sharedUnit - 1) &^ (sharedUnit - 1)
	return min(BlocksPerMultiprocessor, ThreadsPerMultiprocessor/ir.WarpSize/warpsFor(uint64(max(threads, 1))), SharedPerMultiprocessor/shared)
}

// residentBlocks is how many of a launch's blocks the device holds at once.
func (k *Kernel) residentBlocks(l *Launch) uint64 {
	return uint64(k.Occupancy(int(l.Block.Volume()), l.SharedBytes)) * Multiprocessors
}
