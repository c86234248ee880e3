package asynccopy

import (
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
	"github.com/cuasync/cuasync/internal/kernel/tensormap"
)

// These instructions let a kernel make tensor maps of its own.

func init() {
	Families.Define(decodeTensorMapReplace, "tensormap.replace")
	Families.Define(decodeTensorMapCopy, "tensormap.cp_fenceproxy")
}

const tensorMapBytes = uint64(len(driver.TensorMap{}))

func tensorMap(w *simt.Warp, lane int, s space.Space, address uint64, u access.Use) *driver.TensorMap {
	return (*driver.TensorMap)(w.Bytes(lane, s, address, tensorMapBytes, tensormap.Alignment, u))
}

func decodeTensorMapReplace(d *decode.Decoder) {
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
	s := d.TakeSpaceOf(space.Generic, space.Global, space.Shared)
	target, value := d.Address(d.Operand(0), s), d.SrcSlot(last, d.TakeType(t))
	d.EmitStep(func(w *simt.Warp, m ir.Mask) {
		for lane := range m.Lanes() {
			field.Replace(tensorMap(w, lane, s, target.At(w.Registers, lane), access.Write), int(dimension), w.Get(value, lane))
		}
	})
}

func decodeTensorMapCopy(d *decode.Decoder) {
	d.Arity(3)
	for _, modifier := range []string{"tensormap::generic", "release", "sync", "aligned"} {
		d.Require(modifier)
	}
	d.Require(decode.Scopes...)
	to, from := d.Address(d.Operand(0), d.TakeSpaceOf(space.Global)), d.Address(d.Operand(1), d.TakeSpaceOf(space.Shared))
	if size := d.Immediate(2); size != tensorMapBytes {
		d.Refuse("the size is %d, and must be %d", size, tensorMapBytes)
	}
	d.EmitStep(simt.Aligned(func(w *simt.Warp, m ir.Mask) {
		for lane := range m.Lanes() {
			*tensorMap(w, lane, space.Global, to.At(w.Registers, lane), access.Write) = *tensorMap(w, lane, space.Shared, from.At(w.Registers, lane), access.Read)
		}
		w.Checker.Fence()
	}))
}
