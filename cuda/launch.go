package cuda

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync"

	"github.com/cuasync/cuasync/internal/device/module"
	"github.com/cuasync/cuasync/internal/driver"
)

// Dim is the extent of a grid, cluster or block. A zero Y or Z stands for 1.
type Dim struct{ X, Y, Z uint32 }

func (d Dim) filled() driver.Dim { return driver.Dim{X: d.X, Y: max(d.Y, 1), Z: max(d.Z, 1)} }

// Config is the shape of a launch. Grid.X and Block.X must be at least 1, so a launch
// refuses the zero value.
type Config struct {
	// Grid counts blocks, and Block the threads in each.
	Grid, Block Dim
	// Cluster counts the blocks in each cluster. The zero value is no cluster.
	Cluster Dim
	// SharedBytes is each block's dynamic shared memory. Above 48 KiB CUDA wants a
	// kernel's limit raised first, and the launch does that by itself.
	SharedBytes uint32
	// Cooperative makes all blocks resident at once, so they may wait for each other.
	Cooperative bool
}

// Cover is the smallest one-dimensional launch with at least n threads, in blocks
// of the given size. The last block may have threads to spare, which the kernel must
// leave idle. If n or block is not positive, Launch refuses the result.
func Cover(n, block int) Config {
	c := Config{Block: Dim{X: clamp32(block)}}
	if n > 0 && block > 0 {
		c.Grid.X = clamp32((n-1)/block + 1)
	}
	return c
}

func clamp32(v int) uint32 { return uint32(min(max(v, 0), math.MaxUint32)) }

// Arguments are packed on the stack, which must be cleared each time and so is kept
// small, or else in a pooled array. A narrow argument is stored as a whole word, so
// both have a word to spare.
const (
	stackArgBytes = 120
	maxArgBytes   = 32764 // CUDA's limit
	wordBytes     = 8
)

// Launch queues a kernel, and does not wait for it to run. The arguments must match
// the kernel's parameters in number, size and kind (integer or floating-point), and are
// copied before Launch returns. A fault in the kernel shows later, in the events and waits
// that follow it.
//
// Launch does not allocate, unless the stream is capturing or held by
// [Stream.After], or the kernel or an argument is another device's.
func (s *Stream) Launch(k *Kernel, c Config, args ...Arg) error {
	var config module.Shape
	config.Grid, config.Block = c.Grid.filled(), c.Block.filled()
	if c.Cluster.X|c.Cluster.Y|c.Cluster.Z != 0 {
		config.Cluster = c.Cluster.filled()
	}
	config.SharedBytes, config.Cooperative = c.SharedBytes, c.Cooperative

	if k == nil || len(args) != len(k.params) || k.argBytes > stackArgBytes {
		return s.launchLarge(k, &config, args)
	}
	var packed [stackArgBytes + wordBytes]byte
	if !k.pack(packed[:], args, s.device) || s.capture != nil {
		return s.launchChecked(k, &config, args, packed[:k.argBytes])
	}
	return s.inner.Launch(k.inner, &config, packed[:k.argBytes])
}

// pack lays out the arguments that fit. It reports whether all did, and the module
// and all buffers are live and on device d; launchChecked judges the rest.
func (k *Kernel) pack(packed []byte, args []Arg, d *Device) (ordinary bool) {
	ordinary = k.module.device == d && !k.module.retired.Load()
	for i, p := range k.params[:len(args)] {
		a := &args[i]
		switch {
		case a.size != p.Size || a.kind&p.accepts == 0:
			ordinary = false
		case a.kind&inBits != 0:
			// Offsets ascend, so the next argument overwrites a narrow one's excess.
			at := int(p.Offset)
			binary.LittleEndian.PutUint64(packed[at:at+wordBytes], a.bits)
			if r := (*resource)(a.ref); r != nil && (r.device != d || r.retired.Load()) {
				ordinary = false
			}
		default:
			copy(packed[p.Offset:], a.bytes())
			if r := a.buffer(); r != nil && (r.device != d || r.retired.Load()) {
				ordinary = false
			}
		}
	}
	return ordinary
}

// launchLarge is the rest of Launch where the arguments need more room, or are
// the wrong number.
func (s *Stream) launchLarge(k *Kernel, c *module.Shape, args []Arg) error {
	if k == nil {
		return invalid("the kernel is nil")
	}
	if len(args) != len(k.params) {
		return invalid("kernel %s takes %d arguments, not %d", k.Name(), len(k.params), len(args))
	}
	if k.argBytes > maxArgBytes {
		return invalid("kernel %s has %d bytes of parameters; the limit is %d", k.Name(), k.argBytes, maxArgBytes)
	}
	scratch := largeArgs.Get().(*[maxArgBytes + wordBytes]byte)
	defer largeArgs.Put(scratch)
	if !k.pack(scratch[:], args, s.device) || s.capture != nil {
		return s.launchChecked(k, c, args, scratch[:k.argBytes])
	}
	return s.inner.Launch(k.inner, c, scratch[:k.argBytes])
}

var largeArgs = sync.Pool{New: func() any { return new([maxArgBytes + wordBytes]byte) }}

// launchChecked is the rest of Launch where something is wrong, or must be held.
func (s *Stream) launchChecked(k *Kernel, c *module.Shape, args []Arg, packed []byte) error {
	if k.module.retired.Load() {
		return fmt.Errorf("kernel %s: %w", k.Name(), k.module.gone())
	}
	if !s.device.enter() { // The launch may load another device's module here.
		return errDeviceClosed
	}
	defer s.device.leave()
	var resources []*resource
	if s.capture != nil {
		resources = append(resources, k.module)
	}
	for i := range args {
		if err := s.checkArg(&args[i], k.params[i]); err != nil {
			return fmt.Errorf("kernel %s, argument %d: %w", k.Name(), i, err)
		}
		if r := args[i].buffer(); r != nil {
			resources = append(resources, r.self)
		}
	}
	return s.run(func() error { return s.inner.Launch(k.inner, c, packed) }, resources)
}

func (s *Stream) checkArg(a *Arg, p param) error {
	r := a.buffer()
	switch {
	case a.kind == 0:
		return invalid("it is nil, empty or holds Go pointers")
	case a.size != p.Size:
		return invalid("it has %d bytes, and the parameter has %d", a.size, p.Size)
	case a.kind&p.accepts == 0 && a.kind == floatArg:
		return invalid("it is a float%d, and the kernel takes an integer or an address; cuda.Struct passes bits unchecked", 8*a.size)
	case a.kind&p.accepts == 0:
		return invalid("it is an integer or an address, and the kernel takes a float%d; cuda.Struct passes bits unchecked", 8*a.size)
	case r == nil:
		return nil
	case r.retired.Load():
		return r.gone()
	case r.device != s.device && r.class != hostMemory:
		return invalid("the buffer is in another device's memory; copy it, or use a pinned or managed one")
	default:
		return nil
	}
}
