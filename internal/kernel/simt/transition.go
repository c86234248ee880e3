package simt

import (
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/isa"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// These are the names by which the families in this package know the decoder.

func (d *decoder) refuse(format string, args ...any)           { d.Refuse(format, args...) }
func (d *decoder) refuseType(t ptx.Type)                       { d.RefuseType(t) }
func (d *decoder) modifiers() []string                         { return d.Modifiers() }
func (d *decoder) take(name string) bool                       { return d.Take(name) }
func (d *decoder) choice(names ...string) int                  { return d.Choice(names...) }
func (d *decoder) oneOf(names ...string) int                   { return d.OneOf(names...) }
func (d *decoder) require(names ...string) string              { return d.Require(names...) }
func (d *decoder) takeType(allowed ...ptx.Type) ptx.Type       { return d.TakeType(allowed...) }
func (d *decoder) takeVector() int                             { return d.TakeVector() }
func (d *decoder) arity(bounds ...int)                         { d.Arity(bounds...) }
func (d *decoder) operand(i int) *ptx.Operand                  { return d.Operand(i) }
func (d *decoder) immediate(i int) uint64                      { return d.Immediate(i) }
func (d *decoder) src(i int, t ptx.Type) reg                   { return d.Src(i, t) }
func (d *decoder) dst(i int, t ptx.Type) reg                   { return d.Dst(i, t) }
func (d *decoder) dstPair(t ptx.Type) (r, p reg)               { return d.DstPair(t) }
func (d *decoder) srcVector(i int, t ptx.Type, n int) []reg    { return d.SrcVector(i, t, n) }
func (d *decoder) dstVector(i int, t ptx.Type, n int) []reg    { return d.DstVector(i, t, n) }
func (d *decoder) source(op *ptx.Operand, t ptx.Type) reg      { return d.Source(op, t) }
func (d *decoder) destination(op *ptx.Operand, t ptx.Type) reg { return d.Destination(op, t) }
func (d *decoder) temporary(t ptx.Type) reg                    { return d.Temporary(t) }
func (d *decoder) constant(bits uint64, t ptx.Type) reg        { return d.Constant(bits, t) }
func (d *decoder) emitMove(to slot, from reg)                  { d.Move(to.typed(), from) }

func (s slot) typed() ir.Slot { return ir.Slot{Reg: s.reg, Bytes: s.bytes} }

func rowBytes(t ptx.Type) uint32             { return ir.RowBytes(t) }
func extend(value uint64, t ptx.Type) uint64 { return ir.Extend(value, t) }

const outOfBoundsNaN = isa.OutOfBoundsNaN
