package module

import (
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
)

// Shape is the geometry of a launch.
type Shape struct {
	Grid, Block driver.Dim
	Cluster     driver.Dim // all zero for no cluster
	SharedBytes uint32     // dynamic shared memory
	Cooperative bool
}

// Function is a kernel on one device. Modules that share a driver module share it too.
type Function struct {
	info     driver.FunctionInfo
	cache    *Cache
	handle   driver.Function
	name     string
	argBytes int

	// What a launch may use with no further opt-in.
	sharedLimit   atomic.Uint32
	largeClusters atomic.Bool
}

func (c *Cache) newFunction(handle driver.Function, name string) (*Function, error) {
	d := &c.device
	info, err := d.Driver.FunctionInfo(handle)
	if err != nil {
		return nil, d.Health.Explain(err, "reading the attributes of kernel %s", name)
	}
	f := &Function{info: info, cache: c, handle: handle, name: name}
	for _, p := range info.Params {
		f.argBytes = max(f.argBytes, int(p.Offset+p.Size))
	}
	f.sharedLimit.Store(uint32(max(d.Info.SharedBytes-info.StaticSharedBytes, 0)))
	return f, nil
}

// Handle is the driver's function.
func (f *Function) Handle() driver.Function { return f.handle }

// Name is the kernel's name in its module.
func (f *Function) Name() string { return f.name }

// Params says where each parameter lies in the packed arguments. The result must
// not be modified.
func (f *Function) Params() []driver.Param { return f.info.Params }

// ArgBytes is the size of the packed arguments.
func (f *Function) ArgBytes() int { return f.argBytes }

// MaxThreads is the size of the largest block that the kernel can have.
func (f *Function) MaxThreads() int { return f.info.MaxThreads }

// SharedLimit is how much dynamic shared memory a launch may use with no further opt-in.
func (f *Function) SharedLimit() uint32 { return f.sharedLimit.Load() }

// OptedIn reports whether a launch can go to the driver without Admit. The driver then
// checks its shape, and Admit is needed only to explain a refusal.
func (f *Function) OptedIn(s *Shape) bool {
	return s.SharedBytes <= f.sharedLimit.Load() && s.Cluster.X|s.Cluster.Y|s.Cluster.Z == 0
}

// Admit checks a launch against the limits of the device and the kernel, and opts in to the
// shared memory and the cluster size that it needs.
func (f *Function) Admit(s *Shape) error {
	if err := f.check(s); err != nil {
		return err
	}
	d := &f.cache.device
	if s.SharedBytes > f.sharedLimit.Load() {
		most := d.Info.SharedBytesOptedIn - f.info.StaticSharedBytes // All there is, so that it happens once.
		if err := d.Driver.SetFunctionAttribute(f.handle, driver.MaxDynamicSharedBytes, most); err != nil {
			return err
		}
		f.sharedLimit.Store(uint32(most))
	}
	if s.Cluster.Volume() > driver.PortableCluster && !f.largeClusters.Load() {
		if err := d.Driver.SetFunctionAttribute(f.handle, driver.NonPortableClusterSize, 1); err != nil {
			return err
		}
		f.largeClusters.Store(true)
	}
	return nil
}

func (f *Function) check(s *Shape) error {
	return f.cache.device.Info.CheckLaunch(&driver.Launch{Grid: s.Grid, Block: s.Block, Cluster: s.Cluster, SharedBytes: s.SharedBytes}, &f.info)
}

// Pack returns a packed copy of the arguments. They are in args, unless params is a C array
// that points to each.
func (f *Function) Pack(args []byte, params unsafe.Pointer) []byte {
	packed := make([]byte, f.argBytes)
	if params == nil {
		copy(packed, args)
		return packed
	}
	for i, value := range unsafe.Slice((**byte)(params), len(f.info.Params)) {
		copy(packed[f.info.Params[i].Offset:], unsafe.Slice(value, f.info.Params[i].Size))
	}
	return packed
}
