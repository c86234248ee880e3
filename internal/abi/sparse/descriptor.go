// Package sparse exports MLIR's wrappers for cuSPARSE and cuSPARSELt. A descriptor is
// a description kept on the host. Package device/sparse runs the products.
package sparse

// #cgo CFLAGS: -Wall -Dcrosscall2=boundary_enter_go
// #include "sparse.h"
import "C"

import (
	"fmt"
	"io"
	"sync"

	"github.com/cuasync/cuasync/internal/abi/process"
	devicesparse "github.com/cuasync/cuasync/internal/device/sparse"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/sparse"
)

// handle is a serial number with a tag that no address has. It is never issued twice.
type handle = C.uint64_t

var (
	mu         sync.Mutex
	lastHandle = handle(0xD5) << 56
	matrices   = map[handle]sparse.Matrix{}
	products   = map[handle]*devicesparse.Product{}
)

var reportLeaks = sync.OnceFunc(func() {
	process.OnReport(func(w io.Writer, leaks bool) {
		mu.Lock()
		defer mu.Unlock()
		if n := len(matrices) + len(products); leaks && n > 0 {
			fmt.Fprintf(w, "  sparse descriptors not destroyed: %d\n", n)
		}
	})
})

func add[T sparse.Matrix | *devicesparse.Product](table map[handle]T, value T) handle {
	reportLeaks()
	mu.Lock()
	defer mu.Unlock()
	lastHandle++
	table[lastHandle] = value
	return lastHandle
}

func find[T sparse.Matrix | *devicesparse.Product](table map[handle]T, h handle) (T, error) {
	mu.Lock()
	defer mu.Unlock()
	value, ok := table[h]
	if !ok {
		return value, driver.ErrInvalidHandle.Errorf("%#x is not a sparse descriptor of the right kind, or has been destroyed", uint64(h))
	}
	return value, nil
}

// update changes a matrix, unless it has been destroyed.
func update(h handle, change func(*sparse.Matrix)) {
	mu.Lock()
	defer mu.Unlock()
	if m, ok := matrices[h]; ok {
		change(&m)
		matrices[h] = m
	}
}

// succeeded reports err, if there is one, as a failure of the named call.
func succeeded(call string, err error) bool {
	if err != nil {
		process.Fail(fmt.Errorf("%s: %w", call, err))
	}
	return err == nil
}

//export goCreateMatrix
func goCreateMatrix(c *C.struct_sparse_matrix) C.uint64_t {
	defer process.Guard()
	m := sparse.Matrix{
		Format: sparse.Format(c.format), Type: sparse.Type(c.value_type),
		Rows: int64(c.rows), Columns: int64(c.columns), Entries: int64(c.entries),
		BlockRows: int64(c.block_rows), BlockColumns: int64(c.block_columns),
		Major: driver.Ptr(c.major), Minor: driver.Ptr(c.minor), Values: driver.Ptr(c.values),
		MajorType: sparse.IndexType(c.major_type), MinorType: sparse.IndexType(c.minor_type),
	}
	if !succeeded("describing a matrix", m.Check()) {
		return 0
	}
	return add(matrices, m)
}

//export goCreateProduct
func goCreateProduct() C.uint64_t { return add(products, new(devicesparse.Product)) }

// Like a stream, a descriptor may be destroyed twice.
//
//export goDestroySparse
func goDestroySparse(h C.uint64_t) {
	defer process.Guard()
	mu.Lock()
	p := products[h]
	delete(matrices, h)
	delete(products, h)
	mu.Unlock()
	if p != nil {
		p.Close()
	}
}

//export goMatrixSize
func goMatrixSize(h C.uint64_t) (rows, columns, entries C.int64_t) {
	defer process.Guard()
	m, err := find(matrices, h)
	succeeded("asking for a matrix's size", err)
	return C.int64_t(m.Rows), C.int64_t(m.Columns), C.int64_t(m.Entries)
}

//export goSetPointers
func goSetPointers(h C.uint64_t, positions, indices, values C.uintptr_t) {
	defer process.Guard()
	m, err := find(matrices, h)
	if err == nil && m.Format != sparse.CSR {
		err = driver.ErrInvalidValue.Errorf("it is a %v", m.Format)
	}
	if succeeded("setting a CSR matrix's arrays", err) {
		update(h, func(m *sparse.Matrix) {
			m.Major, m.Minor, m.Values = driver.Ptr(positions), driver.Ptr(indices), driver.Ptr(values)
		})
	}
}
