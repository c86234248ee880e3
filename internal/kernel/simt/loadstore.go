package simt

import (
	"bytes"
	"math/bits"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/atomic128"
	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

func init() {
	define(decodeLoad, "ld", "ldu")
	define(decodeStore, "st")
}

var (
	scopes      = []string{"cta", "cluster", "gpu", "sys"}
	l2Evictions = []string{"L2::evict_normal", "L2::evict_first", "L2::evict_last", "L2::evict_unchanged"}
	memoryTypes = []ptx.Type{
		ptx.B8, ptx.B16, ptx.B32, ptx.B64, ptx.B128, ptx.U8, ptx.U16, ptx.U32, ptx.U64,
		ptx.S8, ptx.S16, ptx.S32, ptx.S64, ptx.F32, ptx.F64,
	}
)

// maxAccessBytes is the size of the widest vector.
const maxAccessBytes = 16

// transfer is a load or a store of one or more elements.
type transfer struct {
	access
	elements []reg
	bytes    int  // of each element
	signed   bool // a loaded element is sign-extended to 32 bits
	strong   bool // it is volatile, relaxed, acquire or release
	volatile bool
}

// takeCacheHint requires n operands, and then a cache policy if there is a hint.
func (d *decoder) takeCacheHint(n int) {
	if d.Take("L2::cache_hint") {
		d.Arity(n, n+1)
	} else {
		d.Arity(n)
	}
}

// decodeTransfer decodes what ld and st share, except the elements.
func (d *decoder) decodeTransfer(u use, addressOperand int, ordering string) (x *transfer, t ptx.Type, n int) {
	x = &transfer{access: access{use: u, reads: u == useRead, writes: u == useWrite, site: d.newSite()}}
	d.Take("mmio")
	if !d.Take("weak") {
		d.takeStrength(x, ordering)
	}
	d.Choice("L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate")
	d.Choice(l2Evictions...)
	d.takeCacheHint(2)
	x.space, n, t = d.takeSpace(), d.TakeVector(), d.TakeType(memoryTypes...)
	x.size = uint64(n * t.Size())
	x.align, x.bytes = x.size, min(t.Size(), 8)
	if x.size > maxAccessBytes {
		d.Refuse("a vector cannot have %d bytes", x.size)
	}
	op := d.Operand(addressOperand)
	if x.space == spaceParam && !d.isArgument(op) {
		x.space = spaceLocal
	}
	x.address = d.address(op, x.space)
	return x, t, n
}

// takeStrength consumes an ordering and its scope, and decides what the checks for
// races make of the access.
func (d *decoder) takeStrength(x *transfer, ordering string) {
	strength := d.Choice("volatile", "relaxed", ordering)
	if strength < 0 {
		return
	}
	d.Choice(scopes...)
	x.strong, x.volatile, x.use, x.reads = true, strength == 0, useSignal, false
	switch p := d.polling(); {
	case x.writes:
		if x.kind = check.VolatileStore; strength < 2 && !p.Fenced {
			x.use = useStore
		}
	case !x.volatile || p.Polls(d.index):
		x.polls = true
	case p.Tested(d.index):
		x.kind = check.TestedLoad
	default:
		x.use = useRead
	}
}

// isArgument reports whether a .param address is among the kernel's arguments,
// rather than those of a call.
func (d *decoder) isArgument(op *ptx.Operand) bool {
	if op.Kind != ptx.AddressOperand || op.Elements[0].Kind != ptx.VariableOperand {
		return d.fn.kernel
	}
	_, ok := d.arguments[op.Elements[0].Variable]
	return ok
}

// halves replaces b128 registers with their halves.
func halves(regs []reg, t ptx.Type) []reg {
	if t != ptx.B128 {
		return regs
	}
	var split []reg
	for _, r := range regs {
		split = append(split, r, r.High())
	}
	return split
}

func decodeLoad(d *decoder) {
	d.Choice("ca", "cg", "cs", "lu", "cv")
	d.Choice("L2::64B", "L2::128B", "L2::256B")
	d.Take("nc")
	x, t, n := d.decodeTransfer(useRead, 1, "acquire")
	x.signed = t.IsSigned()
	x.elements = halves(d.DstVector(0, d.loadedType(t), n), t)
	known := d.Operand(1).Elements[0].Kind == ptx.VariableOperand
	switch {
	case x.space == spaceParam && known && x.offset%x.size == 0 && x.offset < d.argumentBytes && x.offset+x.size <= d.argumentBytes:
		d.emit(x.loadArgument)
		d.describe(ir.Argument, t, 0, &ir.Extra{Value: x.offset, Access: x.typed()})
		d.accelerateArgument(x)
	case x.strong:
		d.emit(x.loadOrdered)
	default:
		d.emit(x.load)
		d.describeAccess(ir.Load, t, x.space, x.typed())
		d.accelerateTransfer(x)
	}
}

// loadedType is the type as which a load writes its destination. Loads extend to
// 32 bits by themselves, which saves a step where the register has 16 or 32.
func (d *decoder) loadedType(t ptx.Type) ptx.Type {
	op := d.Operand(0)
	if op.Kind != ptx.RegisterOperand || t.Size() >= 4 {
		return t
	}
	if declared := d.function.Registers[op.Index].Type; declared.Size() > t.Size() && declared.Size() <= 4 {
		return declared
	}
	return t
}

func decodeStore(d *decoder) {
	d.Choice("wb", "cg", "cs", "wt")
	x, t, n := d.decodeTransfer(useWrite, 0, "release")
	if x.space == spaceConst || x.space == spaceParam {
		d.Refuse("the %v space is read-only", x.space)
	}
	x.elements = halves(d.SrcVector(1, t, n), t)
	if x.strong {
		d.emit(x.storeOrdered)
		return
	}
	d.emit(x.store)
	d.describeAccess(ir.Store, t, x.space, x.typed())
	d.accelerateTransfer(x)
}

func (x *transfer) typed() *ir.Access {
	a := x.access.typed(x.elements, x.bytes)
	a.Signed = x.signed
	return a
}

func (x *transfer) loadArgument(w *warp, m mask) {
	for i, r := range x.elements {
		value := readValue(hostAddressOf(w.worker.args[int(x.offset)+i*x.bytes:]), x.bytes)
		if spare := 64 - 8*x.bytes; x.signed {
			value = uint64(int64(value<<spare) >> spare)
		}
		slot{r, uint32(max(x.bytes, 4)) * warpSize}.fill(w, m, value)
	}
}

func (x *transfer) load(w *warp, m mask) {
	hosts, watched := w.locate(&x.access, m)
	for lane := range watched.Lanes() {
		w.checkRace(&x.access, lane, hosts[lane], false)
	}
	x.gather(w, hosts, m)
}

func (x *transfer) loadOrdered(w *warp, m mask) {
	hosts, watched := w.locate(&x.access, m)
	x.gatherWhole(w, hosts, m)
	w.worker.fence()
	if x.polls {
		w.synchronize()
	} else {
		w.orderLanes()
		for lane := range watched.Lanes() {
			w.checkRace(&x.access, lane, hosts[lane], false)
		}
		w.orderLanes()
	}
	first := hosts[m.First()]
	w.observe(&x.access, first, readValue(first, x.bytes))
}

func (x *transfer) store(w *warp, m mask) {
	hosts, watched := w.locate(&x.access, m)
	x.storeWatched(w, hosts, watched)
	x.scatter(w, hosts, m&^watched)
}

// storeWatched stores in the lanes that the race detector is to be told of.
func (x *transfer) storeWatched(w *warp, hosts *[warpSize]hostAddress, watched mask) {
	for lane := range watched.Lanes() {
		var before [maxAccessBytes]byte
		memory := hosts[lane].bytes(x.size)
		copy(before[:], memory)
		x.scatter(w, hosts, 1<<lane)
		w.checkRace(&x.access, lane, hosts[lane], bytes.Equal(before[:x.size], memory))
	}
}

func (x *transfer) storeOrdered(w *warp, m mask) {
	hosts, watched := w.locate(&x.access, m)
	if x.volatile {
		w.orderLanes()
		x.storeWatched(w, hosts, watched)
		m &^= watched
	} else {
		for lane := range watched.Lanes() {
			w.block.markWritten(uint64(hosts[lane]-hostAddressOf(w.block.shared)), x.size)
		}
	}
	w.send()
	w.worker.fence()
	x.scatterWhole(w, hosts, m)
}

// gatherWhole reads all of a lane's elements in one access, as hardware does. Single-pass
// scans rely on that to see a flag together with its value.
func (x *transfer) gatherWhole(w *warp, hosts *[warpSize]hostAddress, m mask) {
	if len(x.elements) == 1 {
		x.gather(w, hosts, m)
		return
	}
	staged := &w.worker.staged
	for lane := range m.Lanes() {
		if x.size == maxAccessBytes {
			staged.values[lane] = atomic128.Load(at[atomic128.Value](hosts[lane]))
		} else {
			staged.values[lane][0] = readValue(hosts[lane], int(x.size))
		}
	}
	x.gather(w, staged.addresses(), m)
}

// scatterWhole likewise writes them in one access.
func (x *transfer) scatterWhole(w *warp, hosts *[warpSize]hostAddress, m mask) {
	if len(x.elements) == 1 {
		x.scatter(w, hosts, m)
		return
	}
	staged := &w.worker.staged
	x.scatter(w, staged.addresses(), m)
	for lane := range m.Lanes() {
		if x.size == maxAccessBytes {
			atomic128.Store(at[atomic128.Value](hosts[lane]), staged.values[lane])
		} else {
			writeValue(hosts[lane], int(x.size), staged.values[lane][0])
		}
	}
}

// staging holds each lane's bytes between memory and registers.
type staging struct {
	values [warpSize]atomic128.Value
	hosts  [warpSize]hostAddress
}

func (s *staging) addresses() *[warpSize]hostAddress {
	if s.hosts[0] == 0 {
		for lane := range s.hosts {
			s.hosts[lane] = hostAddress(unsafe.Pointer(&s.values[lane]))
		}
	}
	return &s.hosts
}

func (x *transfer) gather(w *warp, hosts *[warpSize]hostAddress, m mask) {
	for i, r := range x.elements {
		offset := hostAddress(i * x.bytes)
		switch {
		case x.bytes == 4:
			gather[uint32](w.u32(r), hosts, offset, m)
		case x.bytes == 8:
			gather[uint64](w.u64(r), hosts, offset, m)
		case x.bytes == 2 && x.signed:
			gather[int16](w.u32(r), hosts, offset, m)
		case x.bytes == 2:
			gather[uint16](w.u32(r), hosts, offset, m)
		case x.signed:
			gather[int8](w.u32(r), hosts, offset, m)
		default:
			gather[uint8](w.u32(r), hosts, offset, m)
		}
	}
}

func (x *transfer) scatter(w *warp, hosts *[warpSize]hostAddress, m mask) {
	for i, r := range x.elements {
		offset := hostAddress(i * x.bytes)
		switch x.bytes {
		case 4:
			scatter[uint32](w.u32(r), hosts, offset, m)
		case 8:
			scatter[uint64](w.u64(r), hosts, offset, m)
		case 2:
			scatter[uint16](w.u32(r), hosts, offset, m)
		default:
			scatter[uint8](w.u32(r), hosts, offset, m)
		}
	}
}

// stored is a type that memory holds.
type stored interface {
	int8 | uint8 | int16 | uint16 | uint32 | uint64
}

// Kernels synchronize in ways that Go's race detector cannot see, so it is kept
// away from the functions that move their data.
//
//go:norace
func gather[M stored, R uint32 | uint64](to *[warpSize]R, hosts *[warpSize]hostAddress, offset hostAddress, m mask) {
	if m == allLanes {
		for lane := range hosts {
			to[lane] = R(*at[M](hosts[lane] + offset))
		}
		return
	}
	for ; m != 0; m &= m - 1 {
		lane := bits.TrailingZeros32(uint32(m)) % warpSize
		to[lane] = R(*at[M](hosts[lane] + offset))
	}
}

//go:norace
func scatter[M stored, R uint32 | uint64](from *[warpSize]R, hosts *[warpSize]hostAddress, offset hostAddress, m mask) {
	for ; m != 0; m &= m - 1 {
		lane := bits.TrailingZeros32(uint32(m)) % warpSize
		*at[M](hosts[lane] + offset) = M(from[lane])
	}
}

//go:norace
func readValue(p hostAddress, size int) uint64 {
	switch size {
	case 4:
		return uint64(*at[uint32](p))
	case 8:
		return *at[uint64](p)
	case 2:
		return uint64(*at[uint16](p))
	default:
		return uint64(*at[uint8](p))
	}
}

//go:norace
func writeValue(p hostAddress, size int, value uint64) {
	switch size {
	case 4:
		*at[uint32](p) = uint32(value)
	case 8:
		*at[uint64](p) = value
	case 2:
		*at[uint16](p) = uint16(value)
	default:
		*at[uint8](p) = uint8(value)
	}
}
