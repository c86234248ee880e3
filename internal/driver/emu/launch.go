package emu

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

// launch is a checked kernel launch.
type launch struct {
	function             *function
	grid, block, cluster driver.Dim
	sharedBytes          uint32
	cooperative          bool
	arguments            []byte
}

// Launch checks a launch as an H100's driver does, and queues it.
func (c *Context) Launch(l *driver.Launch, handle driver.Stream) error {
	c.enter("Launch")
	defer c.leave()
	f, err := use[*function](c, "function", uintptr(l.Function))
	if err != nil {
		return err
	}
	s, err := c.stream(handle)
	if err != nil {
		return err
	}
	if f.context != c {
		return f.refuse(driver.ErrInvalidHandle, "it was loaded in another context")
	}
	if c.arguments, err = f.pack(l, c.arguments[:0]); err != nil {
		return err
	}
	cluster, err := f.clusterFor(l.Cluster)
	if err != nil {
		return err
	}
	w := work{kind: kernelWork, launch: launch{f, l.Grid, l.Block, cluster, l.SharedBytes, l.Cooperative, c.arguments}}
	if err := w.launch.check(c.Info()); err != nil {
		return err
	}
	c.printf.flush()
	return c.submit(s, &w)
}

// pack copies the arguments into a buffer, laid out as the kernel declares them.
func (f *function) pack(l *driver.Launch, buffer []byte) ([]byte, error) {
	k := f.kernel
	if l.Params == nil {
		// A C struct of the arguments may end in padding.
		return append(buffer, l.Packed[:min(len(l.Packed), k.ParamBytes)]...), nil
	}
	buffer = slices.Grow(buffer, k.ParamBytes)[:k.ParamBytes]
	clear(buffer)
	for i, p := range k.Params {
		value := argument(l.Params, i, p.Size)
		if value == nil {
			return buffer, f.refuse(driver.ErrInvalidValue, "the pointer to argument %d of %d is null", i+1, len(k.Params))
		}
		copy(buffer[p.Offset:], value)
	}
	return buffer, nil
}

func (l *launch) shape() simt.Launch {
	return simt.Launch{Grid: l.grid, Block: l.block, Cluster: l.cluster, SharedBytes: l.sharedBytes, Cooperative: l.cooperative, Args: l.arguments}
}

// check adds to the device's limits what the kernel has opted in to, and its directives.
func (l *launch) check(info *driver.Info) error {
	f, k := l.function, l.function.kernel
	asked := driver.Launch{Grid: l.grid, Block: l.block, Cluster: l.cluster, SharedBytes: l.sharedBytes}
	if err := info.CheckLaunch(&asked, &driver.FunctionInfo{StaticSharedBytes: k.StaticSharedBytes, MaxThreads: k.MaxThreads}); err != nil {
		return fmt.Errorf("kernel %s: %w", k.Name, err)
	}
	switch blocks := l.cluster.Volume(); {
	case int(l.sharedBytes) > f.maxDynamicShared:
		return f.refuse(driver.ErrInvalidValue, "%d bytes of dynamic shared memory exceed the %d that it is allowed; it has %d of static, and can opt in to %d in all",
			l.sharedBytes, f.maxDynamicShared, k.StaticSharedBytes, info.SharedBytesOptedIn)
	case blocks > driver.PortableCluster && !f.largeClusters:
		return f.refuse(driver.ErrInvalidClusterSize, "cluster %s has %d blocks; more than %d need the non-portable opt-in", dimText(l.cluster), blocks, driver.PortableCluster)
	}
	shape := l.shape()
	return k.Check(&shape)
}

func dimText(d driver.Dim) string { return fmt.Sprintf("(%d,%d,%d)", d.X, d.Y, d.Z) }

// argument returns the bytes of one entry in a C array of pointers, or nil if
// the entry is null.
//
//go:nocheckptr
func argument(pointers unsafe.Pointer, index int, size uint32) []byte {
	p := unsafe.Slice((**byte)(pointers), index+1)[index]
	if p == nil {
		return nil
	}
	return unsafe.Slice(p, size)
}
