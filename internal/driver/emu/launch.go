package emu

import (
	"fmt"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/simt"
)

const (
	portableClusterBlocks = 8
	maxClusterBlocks      = 16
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

// check applies the device's limits and the kernel's own.
func (l *launch) check(info *driver.Info) error {
	f := l.function
	switch {
	case exceeds(l.grid, info.MaxGrid):
		return f.refuse(driver.ErrInvalidValue, "grid %s exceeds the limit of %s", dimText(l.grid), dimText(info.MaxGrid))
	case exceeds(l.block, info.MaxBlock):
		return f.refuse(driver.ErrInvalidValue, "block %s exceeds the limit of %s", dimText(l.block), dimText(info.MaxBlock))
	case int(l.sharedBytes) > f.maxDynamicShared:
		return f.refuse(driver.ErrInvalidValue, "%d bytes of dynamic shared memory exceed the %d that it is allowed; it has %d of static, and can opt in to %d in all",
			l.sharedBytes, f.maxDynamicShared, f.kernel.StaticSharedBytes, info.SharedBytesOptedIn)
	}
	shape := l.shape()
	if err := f.kernel.Check(&shape); err != nil {
		return err
	}
	switch blocks := uint64(shape.Cluster.X) * uint64(shape.Cluster.Y) * uint64(shape.Cluster.Z); {
	case blocks > maxClusterBlocks:
		return f.refuse(driver.ErrInvalidClusterSize, "cluster %s has %d blocks; the limit is %d", dimText(shape.Cluster), blocks, maxClusterBlocks)
	case blocks > portableClusterBlocks && !f.largeClusters:
		return f.refuse(driver.ErrInvalidClusterSize, "cluster %s has %d blocks; more than %d need the non-portable opt-in", dimText(shape.Cluster), blocks, portableClusterBlocks)
	}
	return nil
}

func exceeds(d, limit driver.Dim) bool { return d.X > limit.X || d.Y > limit.Y || d.Z > limit.Z }

func dimText(d driver.Dim) string { return fmt.Sprintf("(%d,%d,%d)", d.X, d.Y, d.Z) }
