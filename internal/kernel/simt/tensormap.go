package simt

import (
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/space"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

// These instructions let a kernel make tensor maps of its own.

func init() {
	define(decodeTensorMapReplace, "tensormap.replace")
	define(decodeTensorMapCopy, "tensormap.cp_fenceproxy")
}

const tensorMapBytes = uint64(len(driver.TensorMap{}))

func (w *warp) tensorMap(lane int, s space.Space, address uint64, u access.Use) *driver.TensorMap {
	return (*driver.TensorMap)(w.Bytes(lane, s, address, tensorMapBytes, tensormap.Alignment, u))
}

func decodeTensorMapReplace(d *decoder) {
	d.Require("tile")
	d.Require("b1024")
	i := slices.IndexFunc(tensormap.Fields, func(f tensormap.Field) bool { return d.Take(f.Name) })
	if i < 0 {
		d.Refuse("the field is missing, or is not one that sm_90a has")
	}
	field, t, last := &tensormap.Fields[i], ptx.B32, 1
	if field.Wide {
		t = ptx.B64
	}
	var dimension uint64
	if field.PerDimension {
		if dimension, last = d.Immediate(1), 2; dimension >= tensormap.MaxRank {
			d.Refuse("the dimension is %d, and must be below %d", dimension, tensormap.MaxRank)
		}
	}
	d.Arity(last + 1)
	if field.Choices > 0 && d.Immediate(last) >= field.Choices {
		d.Refuse("the new .%s is %d, and must be below %d", field.Name, d.Immediate(last), field.Choices)
	}
	s := d.takeSpaceOf(space.Generic, space.Global, space.Shared)
	target, value := d.address(d.Operand(0), s), d.srcSlot(last, d.TakeType(t))
	d.emit(func(w *warp, m ir.Mask) {
		for lane := range m.Lanes() {
			field.Replace(w.tensorMap(lane, s, target.At(w.Registers, lane), access.Write), int(dimension), w.Get(value, lane))
		}
	})
}

func decodeTensorMapCopy(d *decoder) {
	d.Arity(3)
	for _, modifier := range []string{"tensormap::generic", "release", "sync", "aligned"} {
		d.Require(modifier)
	}
	d.Require(scopes...)
	to, from := d.address(d.Operand(0), d.takeSpaceOf(space.Global)), d.address(d.Operand(1), d.takeSpaceOf(space.Shared))
	if size := d.Immediate(2); size != tensorMapBytes {
		d.Refuse("the size is %d, and must be %d", size, tensorMapBytes)
	}
	d.emitAligned(func(w *warp, m ir.Mask) {
		for lane := range m.Lanes() {
			*w.tensorMap(lane, space.Global, to.At(w.Registers, lane), access.Write) = *w.tensorMap(lane, space.Shared, from.At(w.Registers, lane), access.Read)
		}
		w.Checker.Fence()
	})
}
