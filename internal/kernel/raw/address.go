package raw

import (
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/atomic128"
	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// Address is the address of memory that has passed its checks. It is an
// integer so that rows of them need no write barriers: the memory is either
// outside Go's heap or kept alive by the running block.
type Address uintptr

// AddressOf returns where a slice starts.
func AddressOf(b []byte) Address { return Address(unsafe.Pointer(unsafe.SliceData(b))) }

// At returns the value at p.
func At[T any](p Address) *T { return *(**T)(unsafe.Pointer(&p)) }

// Bytes returns the memory that starts at p.
func (p Address) Bytes(size uint64) []byte { return unsafe.Slice(At[byte](p), size) }

// Read returns the 1, 2, 4 or 8 bytes at p, zero-extended.
//
//go:norace
func Read(p Address, size int) uint64 {
	switch size {
	case 4:
		return uint64(*At[uint32](p))
	case 8:
		return *At[uint64](p)
	case 2:
		return uint64(*At[uint16](p))
	default:
		return uint64(*At[uint8](p))
	}
}

// Write stores the low 1, 2, 4 or 8 bytes of a value at p.
//
//go:norace
func Write(p Address, size int, value uint64) {
	switch size {
	case 4:
		*At[uint32](p) = uint32(value)
	case 8:
		*At[uint64](p) = value
	case 2:
		*At[uint16](p) = uint16(value)
	default:
		*At[uint8](p) = uint8(value)
	}
}

// stored is a type that memory holds.
type stored interface {
	int8 | uint8 | int16 | uint16 | uint32 | uint64
}

// Gather loads an M for each lane of m, at an offset from the lane's address.
//
// Kernels synchronize in ways that Go's race detector cannot see, so it is kept
// away from the functions that move their data.
//
//go:norace
func Gather[M stored, R uint32 | uint64](to *[ir.WarpSize]R, hosts *[ir.WarpSize]Address, offset Address, m ir.Mask) {
	if m == ir.AllLanes {
		for lane := range hosts {
			to[lane] = R(*At[M](hosts[lane] + offset))
		}
		return
	}
	for ; m != 0; m &= m - 1 {
		lane := bits.TrailingZeros32(uint32(m)) % ir.WarpSize
		to[lane] = R(*At[M](hosts[lane] + offset))
	}
}

// Scatter stores the value of each lane of m as an M, at an offset from the lane's address.
//
//go:norace
func Scatter[M stored, R uint32 | uint64](from *[ir.WarpSize]R, hosts *[ir.WarpSize]Address, offset Address, m ir.Mask) {
	for ; m != 0; m &= m - 1 {
		lane := bits.TrailingZeros32(uint32(m)) % ir.WarpSize
		*At[M](hosts[lane] + offset) = M(from[lane])
	}
}

// Update applies f to 2, 4 or 8 aligned bytes, and returns what they held.
func Update(target []byte, f func(old, operand uint64) uint64, operand uint64) (old uint64) {
	p := AddressOf(target)
	if len(target) == 8 {
		for word := At[uint64](p); ; {
			old = atomic.LoadUint64(word)
			if atomic.CompareAndSwapUint64(word, old, f(old, operand)) {
				return old
			}
		}
	}
	shift := 8 * (p % 4)
	field := uint32(1<<(8*len(target))-1) << shift
	for word := At[uint32](p - p%4); ; {
		whole := atomic.LoadUint32(word)
		old = uint64(whole & field >> shift)
		if atomic.CompareAndSwapUint32(word, whole, whole&^field|uint32(f(old, operand))<<shift&field) {
			return old
		}
	}
}

// Staging holds each lane's bytes between memory and registers. It must be on the heap, and not be copied.
type Staging struct {
	Values [ir.WarpSize]atomic128.Value
	hosts  [ir.WarpSize]Address
}

// Addresses returns where the values are.
func (s *Staging) Addresses() *[ir.WarpSize]Address {
	if s.hosts[0] == 0 {
		for lane := range s.hosts {
			s.hosts[lane] = Address(unsafe.Pointer(&s.Values[lane]))
		}
	}
	return &s.hosts
}
