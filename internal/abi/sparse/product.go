package sparse

// #include "sparse.h"
import "C"

import (
	"cmp"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/abi/gpu"
	"github.com/cuasync/cuasync/internal/abi/process"
	"github.com/cuasync/cuasync/internal/device"
	devicesparse "github.com/cuasync/cuasync/internal/device/sparse"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/sparse"
)

var (
	libraries devicesparse.Libraries
	// environments counts those created and not destroyed. A product needs none, as it
	// opens its library itself.
	environments atomic.Int64
)

func init() { gpu.OnReset(libraries.Forget) }

//export goOpenSparse
func goOpenSparse(structured C.bool, stream C.uint64_t) {
	defer process.Guard()
	environments.Add(1)
	gpu.OnStream(uint64(stream), func(s *device.Stream) error { return libraries.For(s.Device()).Open(bool(structured)) })
}

//export goCloseSparse
func goCloseSparse() {
	defer process.Guard()
	if environments.Add(-1) == 0 {
		libraries.Close()
	}
}

// operationOf returns what a call describes, or reports a bad handle.
func operationOf(c *C.struct_sparse_call) (sparse.Operation, bool) {
	o := sparse.Operation{
		Kind: sparse.Kind(c.kind), ModeA: sparse.Mode(c.mode_a), ModeB: sparse.Mode(c.mode_b), Compute: sparse.Type(c.compute),
		Workspace: driver.Ptr(c.workspace), Compressed: driver.Ptr(c.compressed), CompressionSpace: driver.Ptr(c.compression_space),
	}
	var errs [4]error
	o.A, errs[0] = find(matrices, c.a)
	o.B, errs[1] = find(matrices, c.b)
	o.C, errs[2] = find(matrices, c.c)
	if o.Kind == sparse.StructuredSpMM || o.Kind == sparse.Prune {
		o.Compute, errs[3] = structuredCompute(c.compute)
	}
	return o, succeeded(o.Kind.String(), cmp.Or(errs[:]...))
}

func onStream(c *C.struct_sparse_call, work func(*device.Stream, sparse.Operation) error) {
	if o, ok := operationOf(c); ok {
		gpu.OnStream(uint64(c.stream), func(s *device.Stream) error { return work(s, o) })
	}
}

// structuredCompute decodes MLIR's numbers, which are those of an early cuSPARSELt.
func structuredCompute(code C.int32_t) (sparse.Type, error) {
	switch code {
	case 0:
		return sparse.F16, nil
	case 1:
		return sparse.I32, nil
	default:
		return 0, driver.ErrInvalidValue.Errorf("the compute type is %d, but must be 0 for f16 or 1 for i32", code)
	}
}

//export goBufferSizes
func goBufferSizes(c *C.struct_sparse_call) (workspace, compressed, compressionSpace C.size_t, ok C.bool) {
	defer process.Guard()
	var bytes [3]uint64
	onStream(c, func(s *device.Stream, o sparse.Operation) (err error) {
		bytes, err = libraries.BufferSizes(s.Device(), o)
		ok = err == nil
		return err
	})
	return C.size_t(bytes[0]), C.size_t(bytes[1]), C.size_t(bytes[2]), ok
}

//export goRunSparse
func goRunSparse(c *C.struct_sparse_call) (token C.uint64_t) {
	defer process.Guard()
	o, ok := operationOf(c)
	if !ok {
		return 0
	}
	return C.uint64_t(gpu.OnStreamWithRoom(uint64(c.stream), func(s *device.Stream) error { return libraries.Run(s, o) }))
}

//export goMayWaitForProduct
func goMayWaitForProduct(stream C.uint64_t) (ok C.bool) {
	defer process.Guard()
	gpu.OnStream(uint64(stream), func(s *device.Stream) error {
		err := s.Observable("run an SpGEMM, whose size the host must learn,")
		ok = err == nil
		return err
	})
	return ok
}

//export goProductStep
func goProductStep(h C.uint64_t, step C.int, c *C.struct_sparse_call, bytes C.intptr_t) C.intptr_t {
	defer process.Guard()
	var needed uint64
	if p, err := find(products, h); succeeded("SpGEMM", err) {
		onStream(c, func(s *device.Stream, o sparse.Operation) (err error) {
			needed, o.C.Entries, err = p.Step(&libraries, s, devicesparse.Step(step), o, uint64(max(bytes, 0)))
			update(c.c, func(m *sparse.Matrix) { m.Entries = o.C.Entries })
			return err
		})
	}
	return C.intptr_t(needed)
}
