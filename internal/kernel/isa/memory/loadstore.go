package memory

import (
	"bytes"

	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/atomic128"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/decode"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/simt"
	"github.com/cuasync/cuasync/internal/kernel/space"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

func init() {
	Families.Define(decodeLoad, "ld", "ldu")
	Families.Define(decodeStore, "st")
}

var (
	l2Evictions = []string{"L2::evict_normal", "L2::evict_first", "L2::evict_last", "L2::evict_unchanged"}
	memoryTypes = []ptx.Type{
		ptx.B8, ptx.B16, ptx.B32, ptx.B64, ptx.B128, ptx.U8, ptx.U16, ptx.U32, ptx.U64,
		ptx.S8, ptx.S16, ptx.S32, ptx.S64, ptx.F32, ptx.F64,
	}
)

// transfer is a load or a store of one or more elements.
type transfer struct {
	access.Spec
	elements []ir.Reg
	bytes    int  // of each element
	signed   bool // a loaded element is sign-extended to 32 bits
	strong   bool // it is volatile, relaxed, acquire or release
	volatile bool
}

// decodeTransfer decodes what ld and st share, except the elements.
func decodeTransfer(d *decode.Decoder, u access.Use, addressOperand int, ordering string) (x *transfer, t ptx.Type, n int) {
	x = &transfer{Spec: access.Spec{Use: u, Reads: u == access.Read, Writes: u == access.Write, Site: d.NewSite()}}
	d.Take("mmio")
	if !d.Take("weak") {
		takeStrength(d, x, ordering)
	}
	d.Choice("L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate")
	d.Choice(l2Evictions...)
	d.TakeCacheHint(2)
	x.Space, n, t = d.TakeSpace(), d.TakeVector(), d.TakeType(memoryTypes...)
	x.Size = uint64(n * t.Size())
	x.Align, x.bytes = x.Size, min(t.Size(), 8)
	if x.Size > access.MaxBytes {
		d.Refuse("a vector cannot have %d bytes", x.Size)
	}
	op := d.Operand(addressOperand)
	if x.Space == space.Param && !d.IsArgument(op) {
		x.Space = space.Local
	}
	x.Operand = d.Address(op, x.Space)
	return x, t, n
}

// takeStrength consumes an ordering and its scope, and decides what the checks for
// races make of the access.
func takeStrength(d *decode.Decoder, x *transfer, ordering string) {
	strength := d.Choice("volatile", "relaxed", ordering)
	if strength < 0 {
		return
	}
	d.Choice(decode.Scopes...)
	x.strong, x.volatile, x.Use, x.Reads = true, strength == 0, access.Signal, false
	switch p := d.Polling(); {
	case x.Writes:
		if x.Kind = check.VolatileStore; strength < 2 && !p.Fenced {
			x.Use = access.Store
		}
	case !x.volatile || p.Polls(d.Index):
		x.Polls = true
	case p.Tested(d.Index):
		x.Kind = check.TestedLoad
	default:
		x.Use = access.Read
	}
}

// halves replaces b128 registers with their halves.
func halves(regs []ir.Reg, t ptx.Type) []ir.Reg {
	if t != ptx.B128 {
		return regs
	}
	var split []ir.Reg
	for _, r := range regs {
		split = append(split, r, r.High())
	}
	return split
}

func decodeLoad(d *decode.Decoder) {
	d.Choice("ca", "cg", "cs", "lu", "cv")
	d.Choice("L2::64B", "L2::128B", "L2::256B")
	d.Take("nc")
	x, t, n := decodeTransfer(d, access.Read, 1, "acquire")
	x.signed = t.IsSigned()
	x.elements = halves(d.DstVector(0, loadedType(d, t), n), t)
	known := d.Operand(1).Elements[0].Kind == ptx.VariableOperand
	switch {
	case x.Space == space.Param && known && x.Offset%x.Size == 0 && x.Offset < d.ArgumentBytes && x.Offset+x.Size <= d.ArgumentBytes:
		d.EmitStep(x.loadArgument)
		d.Describe(ir.Argument, t, 0, &ir.Extra{Value: x.Offset, Access: x.typed()})
		accelerateArgument(d, x)
	case x.strong:
		d.EmitStep(x.loadOrdered)
	default:
		d.EmitStep(x.load)
		d.DescribeAccess(ir.Load, t, x.Space, x.typed())
		accelerateTransfer(d, x)
	}
}

// loadedType is the type as which a load writes its destination. Loads extend to
// 32 bits by themselves, which saves a step where the register has 16 or 32.
func loadedType(d *decode.Decoder, t ptx.Type) ptx.Type {
	op := d.Operand(0)
	if op.Kind != ptx.RegisterOperand || t.Size() >= 4 {
		return t
	}
	if declared := d.Function.Registers[op.Index].Type; declared.Size() > t.Size() && declared.Size() <= 4 {
		return declared
	}
	return t
}

func decodeStore(d *decode.Decoder) {
	d.Choice("wb", "cg", "cs", "wt")
	x, t, n := decodeTransfer(d, access.Write, 0, "release")
	if x.Space == space.Const || x.Space == space.Param {
		d.Refuse("the %v space is read-only", x.Space)
	}
	x.elements = halves(d.SrcVector(1, t, n), t)
	if x.strong {
		d.EmitStep(x.storeOrdered)
		return
	}
	d.EmitStep(x.store)
	d.DescribeAccess(ir.Store, t, x.Space, x.typed())
	accelerateTransfer(d, x)
}

func (x *transfer) typed() *ir.Access {
	a := decode.TypedAccess(&x.Spec, x.elements, x.bytes)
	a.Signed = x.signed
	return a
}

func (x *transfer) loadArgument(w *simt.Warp, m ir.Mask) {
	for i, r := range x.elements {
		value := raw.Read(raw.AddressOf(w.Checker.Args()[int(x.Offset)+i*x.bytes:]), x.bytes)
		if spare := 64 - 8*x.bytes; x.signed {
			value = uint64(int64(value<<spare) >> spare)
		}
		w.Fill(ir.Slot{Reg: r, Bytes: uint32(max(x.bytes, 4)) * ir.WarpSize}, m, value)
	}
}

func (x *transfer) load(w *simt.Warp, m ir.Mask) {
	hosts, watched := w.Locate(&x.Spec, m)
	for lane := range watched.Lanes() {
		w.CheckRace(&x.Spec, lane, hosts[lane], false)
	}
	x.gather(w, hosts, m)
}

func (x *transfer) loadOrdered(w *simt.Warp, m ir.Mask) {
	hosts, watched := w.Locate(&x.Spec, m)
	x.gatherWhole(w, hosts, m)
	w.Checker.Fence()
	if x.Polls {
		w.Synchronize()
	} else {
		w.OrderLanes()
		for lane := range watched.Lanes() {
			w.CheckRace(&x.Spec, lane, hosts[lane], false)
		}
		w.OrderLanes()
	}
	first := hosts[m.First()]
	w.Observe(&x.Spec, first, raw.Read(first, x.bytes))
}

func (x *transfer) store(w *simt.Warp, m ir.Mask) {
	hosts, watched := w.Locate(&x.Spec, m)
	x.storeWatched(w, hosts, watched)
	x.scatter(w, hosts, m&^watched)
}

// storeWatched stores in the lanes that the race detector is to be told of.
func (x *transfer) storeWatched(w *simt.Warp, hosts *[ir.WarpSize]raw.Address, watched ir.Mask) {
	for lane := range watched.Lanes() {
		var before [access.MaxBytes]byte
		memory := hosts[lane].Bytes(x.Size)
		copy(before[:], memory)
		x.scatter(w, hosts, 1<<lane)
		w.CheckRace(&x.Spec, lane, hosts[lane], bytes.Equal(before[:x.Size], memory))
	}
}

func (x *transfer) storeOrdered(w *simt.Warp, m ir.Mask) {
	hosts, watched := w.Locate(&x.Spec, m)
	if x.volatile {
		w.OrderLanes()
		x.storeWatched(w, hosts, watched)
		m &^= watched
	} else {
		for lane := range watched.Lanes() {
			w.Block().MarkWritten(uint64(hosts[lane]-raw.AddressOf(w.Block().Shared)), x.Size)
		}
	}
	w.Send()
	w.Checker.Fence()
	x.scatterWhole(w, hosts, m)
}

// gatherWhole reads all of a lane's elements in one access, as hardware does. Single-pass
// scans rely on that to see a flag together with its value.
func (x *transfer) gatherWhole(w *simt.Warp, hosts *[ir.WarpSize]raw.Address, m ir.Mask) {
	if len(x.elements) == 1 {
		x.gather(w, hosts, m)
		return
	}
	staged := &w.Scratch().Staging
	for lane := range m.Lanes() {
		if x.Size == access.MaxBytes {
			staged.Values[lane] = atomic128.Load(raw.At[atomic128.Value](hosts[lane]))
		} else {
			staged.Values[lane][0] = raw.Read(hosts[lane], int(x.Size))
		}
	}
	x.gather(w, staged.Addresses(), m)
}

// scatterWhole likewise writes them in one access.
func (x *transfer) scatterWhole(w *simt.Warp, hosts *[ir.WarpSize]raw.Address, m ir.Mask) {
	if len(x.elements) == 1 {
		x.scatter(w, hosts, m)
		return
	}
	staged := &w.Scratch().Staging
	x.scatter(w, staged.Addresses(), m)
	for lane := range m.Lanes() {
		if x.Size == access.MaxBytes {
			atomic128.Store(raw.At[atomic128.Value](hosts[lane]), staged.Values[lane])
		} else {
			raw.Write(hosts[lane], int(x.Size), staged.Values[lane][0])
		}
	}
}

func (x *transfer) gather(w *simt.Warp, hosts *[ir.WarpSize]raw.Address, m ir.Mask) {
	for i, r := range x.elements {
		offset := raw.Address(i * x.bytes)
		switch {
		case x.bytes == 4:
			raw.Gather[uint32](w.U32(r), hosts, offset, m)
		case x.bytes == 8:
			raw.Gather[uint64](w.U64(r), hosts, offset, m)
		case x.bytes == 2 && x.signed:
			raw.Gather[int16](w.U32(r), hosts, offset, m)
		case x.bytes == 2:
			raw.Gather[uint16](w.U32(r), hosts, offset, m)
		case x.signed:
			raw.Gather[int8](w.U32(r), hosts, offset, m)
		default:
			raw.Gather[uint8](w.U32(r), hosts, offset, m)
		}
	}
}

func (x *transfer) scatter(w *simt.Warp, hosts *[ir.WarpSize]raw.Address, m ir.Mask) {
	for i, r := range x.elements {
		offset := raw.Address(i * x.bytes)
		switch x.bytes {
		case 4:
			raw.Scatter[uint32](w.U32(r), hosts, offset, m)
		case 8:
			raw.Scatter[uint64](w.U64(r), hosts, offset, m)
		case 2:
			raw.Scatter[uint16](w.U32(r), hosts, offset, m)
		default:
			raw.Scatter[uint8](w.U32(r), hosts, offset, m)
		}
	}
}

var sizeNames = map[int]string{1: "8", 2: "16", 4: "32", 8: "64"}

func accelerateArgument(d *decode.Decoder, x *transfer) {
	if len(x.elements) == 1 {
		d.Accelerate(vector.InUse.Call("argument"+sizeNames[x.bytes], x.Offset, x.elements[0]))
	}
}

func accelerateTransfer(d *decode.Decoder, x *transfer) {
	mover := "load"
	if x.Writes {
		mover = "store"
	}
	switch n := len(x.elements); {
	case n == 1 && x.signed && x.bytes < 4:
		d.Accelerate(x.Shortcut(mover+"Signed"+sizeNames[x.bytes], x.elements))
	case n == 1:
		d.Accelerate(x.Shortcut(mover+sizeNames[x.bytes], x.elements))
	case n <= 4 && x.bytes == 4:
		d.Accelerate(x.Shortcut(mover+"Vector", x.elements))
	}
}
