package simt

import (
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// These come from the typed form, and appear on nearly every line.
type (
	mask = ir.Mask
	reg  = ir.Reg
)

const (
	warpSize       = ir.WarpSize
	allLanes       = ir.AllLanes
	alwaysTrue     = ir.AlwaysTrue
	predicateBytes = ir.PredicateBytes
	narrowRowBytes = ir.NarrowRowBytes
	wideRowBytes   = ir.WideRowBytes
)

const (
	wordBytes      = 4
	cacheLineBytes = 64
)

// element is a type that a row can be viewed as.
type element interface {
	~uint32 | ~int32 | ~float32 | ~uint64 | ~int64 | ~float64
}

func (w *warp) u32(r reg) *[warpSize]uint32 { return (*[warpSize]uint32)(unsafe.Add(w.registers, r)) }
func (w *warp) u64(r reg) *[warpSize]uint64 { return (*[warpSize]uint64)(unsafe.Add(w.registers, r)) }
func (w *warp) pred(r reg) *mask            { return (*mask)(unsafe.Add(w.registers, r)) }

// setPred gives the lanes of m the values that they have in values.
func (w *warp) setPred(r reg, m, values mask) {
	p := w.pred(r)
	*p = *p&^m | values&m
}

// slot is a register with its size in bytes, for code that handles any kind of
// up to 64 bits.
type slot struct {
	reg   reg
	bytes uint32
}

func (s slot) typed() ir.Slot { return ir.Slot{Reg: s.reg, Bytes: s.bytes} }

func (s slot) get(w *warp, lane int) uint64 {
	switch s.bytes {
	case predicateBytes:
		return uint64(*w.pred(s.reg) >> lane & 1)
	case narrowRowBytes:
		return uint64(w.u32(s.reg)[lane])
	default:
		return w.u64(s.reg)[lane]
	}
}

func (s slot) set(w *warp, lane int, value uint64) {
	switch s.bytes {
	case predicateBytes:
		w.setPred(s.reg, 1<<lane, mask(value)<<lane)
	case narrowRowBytes:
		w.u32(s.reg)[lane] = uint32(value)
	default:
		w.u64(s.reg)[lane] = value
	}
}

// fill gives the lanes of m one value.
func (s slot) fill(w *warp, m mask, value uint64) {
	switch s.bytes {
	case predicateBytes:
		w.setPred(s.reg, m, -mask(value&1))
	case narrowRowBytes:
		fillLanes(w.u32(s.reg), m, uint32(value))
	default:
		fillLanes(w.u64(s.reg), m, value)
	}
}

func fillLanes[T element](to *[warpSize]T, m mask, value T) {
	if m == allLanes {
		for i := 0; i < warpSize; i += 4 {
			to[i], to[i+1], to[i+2], to[i+3] = value, value, value, value
		}
		return
	}
	for lane := range m.Lanes() {
		to[lane] = value
	}
}

func copyLanes[T element](to, from *[warpSize]T, m mask) {
	if m == allLanes {
		*to = *from
		return
	}
	for lane := range m.Lanes() {
		to[lane] = from[lane]
	}
}

// newRegisterFile returns zeroed memory that starts on a cache line.
func newRegisterFile(bytes uint32) unsafe.Pointer {
	p := unsafe.Pointer(unsafe.SliceData(make([]byte, bytes+cacheLineBytes)))
	return unsafe.Add(p, -uintptr(p)%cacheLineBytes)
}

// hostAddress is the address of memory that has passed its checks. It is an
// integer so that rows of them need no write barriers: the memory is either
// outside Go's heap or kept alive by the running block.
type hostAddress uintptr

func hostAddressOf(b []byte) hostAddress { return hostAddress(unsafe.Pointer(unsafe.SliceData(b))) }

func at[T any](p hostAddress) *T { return *(**T)(unsafe.Pointer(&p)) }

func (p hostAddress) bytes(size uint64) []byte { return unsafe.Slice(at[byte](p), size) }
