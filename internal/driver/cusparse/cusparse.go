//go:build linux

// Package cusparse runs sparse products on a GPU. It opens cuSPARSE and cuSPARSELt at
// run time, each when it is first needed, and sets them to the caller's stream.
package cusparse

// #cgo LDFLAGS: -ldl
// #include "calls.h"
import "C"

import (
	"encoding/binary"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/sparse"
)

var (
	loadSparse = sync.OnceValue(func() error { return load(false, "cuSPARSE 12.1", "libcusparse.so.12") })
	loadLt     = sync.OnceValue(func() error {
		// Earlier versions number the compute types differently.
		const oldest = 6
		err := load(true, "cuSPARSELt 0.6", "libcusparseLt.so.0")
		if err == nil && C.sp_lt_version() < oldest {
			return driver.ErrNotSupported.Errorf("libcusparseLt.so.0 is version 0.%d, but 0.%d or later is needed", C.sp_lt_version(), oldest)
		}
		return err
	})
)

func load(lt bool, product, file string) error {
	name, reason := []byte(file+"\x00"), make([]byte, 512)
	if C.sp_load(C.bool(lt), (*C.char)(unsafe.Pointer(&name[0])), (*C.char)(unsafe.Pointer(&reason[0])), C.size_t(len(reason))) {
		return nil
	}
	return driver.ErrNotFound.Errorf("%s or later is needed, and %s cannot be loaded; install it, or add its folder to LD_LIBRARY_PATH: %s",
		product, file, unix.ByteSliceToString(reason))
}

// Context is a device's context on the NVIDIA back end.
type Context interface {
	// Enter runs a function on a thread where the context is current.
	Enter(func() error) error
}

// Library implements [sparse.Library] for one device. Goroutines may share it.
type Library struct {
	context Context

	mu       sync.Mutex // held for each call, since a handle has one stream at a time
	handle   unsafe.Pointer
	ltHandle *C.sp_object
	plans    map[sparse.Operation]*C.sp_plan
}

// New loads nothing yet.
func New(c Context) *Library { return &Library{context: c, plans: map[sparse.Operation]*C.sp_plan{}} }

func (l *Library) enter(f func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.context.Enter(f)
}

// Open loads cuSPARSELt or cuSPARSE, and makes its handle.
func (l *Library) Open(structured bool) error { return l.with(structured, func() error { return nil }) }

// with calls f with the handle of one of the two libraries made.
func (l *Library) with(structured bool, f func() error) error {
	return l.enter(func() (err error) {
		var handle unsafe.Pointer
		var ltHandle *C.sp_object
		switch {
		case structured && l.ltHandle == nil:
			if err = loadLt(); err == nil {
				err = check(C.sp_lt_create(&ltHandle))
			}
			l.ltHandle = ltHandle
		case !structured && l.handle == nil:
			if err = loadSparse(); err == nil {
				err = check(C.sp_create(&handle))
			}
			l.handle = handle
		}
		if err != nil {
			return err
		}
		return f()
	})
}

// Close gives back the handles and plans. A later call makes them again.
func (l *Library) Close() {
	_ = l.enter(func() error { // A context that cannot be entered has taken them along.
		l.dropPlans()
		if l.handle != nil {
			C.sp_destroy(l.handle)
		}
		if l.ltHandle != nil {
			C.sp_lt_destroy(l.ltHandle)
		}
		l.handle, l.ltHandle = nil, nil
		return nil
	})
}

// BufferSizes asks the library.
func (l *Library) BufferSizes(o *sparse.Operation) (bytes [3]uint64, err error) {
	err = l.withOperation(o, 0, func(c *C.sp_operation, plan *C.sp_plan) error {
		if plan != nil {
			bytes = [3]uint64{uint64(plan.bytes[0]), uint64(plan.bytes[1]), uint64(plan.bytes[2])}
			return nil
		}
		return check(C.sp_run(l.handle, c, (*C.size_t)(&bytes[0])))
	})
	return bytes, err
}

// Run queues an operation.
func (l *Library) Run(o *sparse.Operation, s driver.Stream) error {
	return l.withOperation(o, s, func(c *C.sp_operation, plan *C.sp_plan) error {
		if plan != nil {
			return check(C.sp_plan_run(l.ltHandle, plan, c))
		}
		return check(C.sp_run(l.handle, c, nil))
	})
}

// withOperation calls f with the operation in C's form, and with its plan if it is for cuSPARSELt.
func (l *Library) withOperation(o *sparse.Operation, s driver.Stream, f func(*C.sp_operation, *C.sp_plan) error) error {
	if o.A.Format == sparse.COOPairs || o.B.Format == sparse.COOPairs || o.C.Format == sparse.COOPairs {
		return driver.ErrNotSupported.Errorf("cuSPARSE 12 has no COO format with interleaved indices; use gpu.create_coo in place of gpu.create_coo_aos")
	}
	c, structured := translate(o, s), o.A.Format == sparse.Structured
	return l.with(structured, func() (err error) {
		var plan *C.sp_plan
		if structured {
			if plan, err = l.plan(*o, c); err != nil {
				return err
			}
		}
		return f(c, plan)
	})
}

// maxPlans bounds the cache, as a plan takes about 100 KiB.
const maxPlans = 64

func (l *Library) plan(o sparse.Operation, c *C.sp_operation) (*C.sp_plan, error) {
	o.A.Values, o.B.Values, o.C.Values = 0, 0, 0
	key := sparse.Operation{ModeA: o.ModeA, ModeB: o.ModeB, Compute: o.Compute, A: o.A, B: o.B, C: o.C}
	plan := l.plans[key]
	if plan != nil {
		return plan, nil
	}
	if len(l.plans) == maxPlans {
		l.dropPlans()
	}
	if err := check(C.sp_plan_create(l.ltHandle, c, &plan)); err != nil {
		return nil, err
	}
	l.plans[key] = plan
	return plan, nil
}

func (l *Library) dropPlans() {
	for _, plan := range l.plans {
		C.sp_plan_destroy(plan)
	}
	clear(l.plans)
}

func translate(o *sparse.Operation, s driver.Stream) *C.sp_operation {
	c := &C.sp_operation{
		kind: C.int(o.Kind), mode_a: C.int(o.ModeA), mode_b: C.int(o.ModeB), stream: C.uintptr_t(s),
		workspace: C.uintptr_t(o.Workspace), compressed: C.uintptr_t(o.Compressed), compression_space: C.uintptr_t(o.CompressionSpace),
	}
	for i, m := range [...]*sparse.Matrix{&o.A, &o.B, &o.C} {
		c.operands[i] = C.sp_matrix{
			format: C.int(m.Format), value_type: C.int(m.Type), major_type: C.int(m.MajorType), minor_type: C.int(m.MinorType),
			rows: C.int64_t(m.Rows), columns: C.int64_t(m.Columns), entries: C.int64_t(m.Entries),
			block_rows: C.int64_t(m.BlockRows), block_columns: C.int64_t(m.BlockColumns),
			major: C.uintptr_t(m.Major), minor: C.uintptr_t(m.Minor), values: C.uintptr_t(m.Values),
		}
	}
	// MLIR names the result's type as the compute type, but only SpGEMM sums in 16 bits.
	compute := o.Compute
	if o.Kind != sparse.SpGEMM {
		compute = compute.Widened()
	}
	one := compute.One()
	c.one = [2]C.uint64_t{C.uint64_t(binary.LittleEndian.Uint64(one[:])), C.uint64_t(binary.LittleEndian.Uint64(one[8:]))}
	switch {
	case o.A.Format != sparse.Structured:
		c.compute = C.int(compute)
	case compute == sparse.I32:
		c.compute = C.SP_CUSPARSE_COMPUTE_32I
	default:
		c.compute = C.SP_CUSPARSE_COMPUTE_32F
	}
	return c
}

func check(r C.sp_result) error {
	code := driver.ErrUnknown
	switch r.status {
	case C.SP_CUSPARSE_STATUS_SUCCESS:
		return nil
	case C.SP_CUSPARSE_STATUS_ALLOC_FAILED:
		code = driver.ErrOutOfMemory
	case C.SP_CUSPARSE_STATUS_INVALID_VALUE:
		code = driver.ErrInvalidValue
	case C.SP_CUSPARSE_STATUS_ARCH_MISMATCH, C.SP_CUSPARSE_STATUS_NOT_SUPPORTED:
		code = driver.ErrNotSupported
	}
	return code.Errorf("%s failed with status %d", C.GoString(r.call), r.status)
}
