//go:build linux

package cusparse

// #include "calls.h"
import "C"

import (
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/sparse"
)

// product keeps the descriptors that cuSPARSE carries from one step to the next.
type product struct {
	library *Library
	state   *C.sp_product
	// operands is what the descriptors describe. Others start a new product.
	operands [3]sparse.Matrix
}

// NewProduct makes no call yet.
func (l *Library) NewProduct() sparse.Product { return &product{library: l, state: new(C.sp_product)} }

func (p *product) step(step C.int, o *sparse.Operation, bytes uint64, s driver.Stream) (uint64, error) {
	operands := [3]sparse.Matrix{o.A, o.B, {Rows: o.C.Rows, Columns: o.C.Columns, Type: o.C.Type, MajorType: o.C.MajorType, MinorType: o.C.MinorType}}
	err := p.library.withOperation(o, s, func(c *C.sp_operation, _ *C.sp_plan) error {
		if operands != p.operands {
			C.sp_product_destroy(p.state)
			p.operands = operands
		}
		return check(C.sp_product_step(p.library.handle, p.state, step, c, (*C.size_t)(&bytes)))
	})
	return bytes, err
}

func (p *product) Estimate(o *sparse.Operation, bytes uint64, s driver.Stream) (uint64, error) {
	return p.step(C.SP_ESTIMATE, o, bytes, s)
}

func (p *product) Compute(o *sparse.Operation, bytes uint64, s driver.Stream) (uint64, error) {
	return p.step(C.SP_COMPUTE, o, bytes, s)
}

func (p *product) Entries() int64 { return int64(p.state.entries) }

func (p *product) Copy(o *sparse.Operation, s driver.Stream) error {
	_, err := p.step(C.SP_COPY, o, 0, s)
	return err
}

func (p *product) Close() {
	_ = p.library.enter(func() error { // Without its context there is nothing to give back.
		C.sp_product_destroy(p.state)
		return nil
	})
}
