package space

import (
	"cmp"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/check"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// SharedLayout places a kernel's shared variables. Gaps between them let an
// overrun of one be caught before it reaches the next. It never changes once it is made.
type SharedLayout struct {
	addresses   map[*ptx.Variable]uint64
	statics     []SharedVariable // by address
	staticBytes uint64
	dynamic     uint64 // where the launch's own bytes start
	hasDynamic  bool
}

// SharedVariable is the addresses of one variable, and its name in reports.
type SharedVariable struct {
	check.Range
	Name string
}

const (
	// SharedStart is the lowest shared address, as on sm_90. It is also the
	// alignment that the widest swizzle of the tensor instructions needs.
	SharedStart = 1024
	// ReservedStart is where the bytes start that NVIDIA's libraries keep for themselves.
	ReservedStart = 128
	sharedGap     = 128
)

// isDynamic reports whether a shared variable names the dynamic segment. MLIR makes that an
// array of no elements, which LLVM writes as an aligned .b8 with no brackets. A real byte is a .u8
// there, and a real array has its size.
func isDynamic(v *ptx.Variable) bool {
	return v.Size == 0 || v.Linkage == ptx.Extern || v.Size == 1 && !v.Array && v.Type == ptx.B8 && v.Align > 1
}

// AlignUp rounds n up to a multiple of a power of two.
func AlignUp(n, align uint64) uint64 { return (n + align - 1) &^ (align - 1) }

// LayOutShared places the variables that a kernel can reach, which it sorts. If reserved is
// set, the kernel also uses the memory from [ReservedStart] up to [SharedStart].
func LayOutShared(variables []*ptx.Variable, reserved bool) SharedLayout {
	slices.SortFunc(variables, func(a, b *ptx.Variable) int {
		return cmp.Or(cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Column, b.Pos.Column))
	})
	variables = slices.Compact(variables)
	l := SharedLayout{addresses: map[*ptx.Variable]uint64{}}
	if reserved {
		l.statics = append(l.statics, SharedVariable{check.Range{Start: ReservedStart, End: SharedStart}, "the reserved shared memory"})
	}
	next := uint64(SharedStart)
	for _, v := range variables {
		if isDynamic(v) {
			continue
		}
		align := uint64(sharedGap)
		if v.Size >= SharedStart {
			align = SharedStart
		}
		start := AlignUp(next, max(align, v.Align))
		l.addresses[v] = start
		l.statics = append(l.statics, SharedVariable{check.Range{Start: start, End: start + v.Size}, v.Name})
		l.staticBytes = AlignUp(l.staticBytes, v.Align) + v.Size
		next = start + v.Size + sharedGap
	}
	l.dynamic = AlignUp(next, SharedStart)
	for _, v := range variables {
		if isDynamic(v) {
			l.addresses[v], l.hasDynamic = l.dynamic, true
		}
	}
	return l
}

// Address returns the shared address of a variable, or 0 for nil.
func (l *SharedLayout) Address(v *ptx.Variable) uint64 { return l.addresses[v] }

// StaticBytes is the size of the variables as hardware would count it, without the gaps.
func (l *SharedLayout) StaticBytes() uint64 { return l.staticBytes }

// Start is the lowest address of a block's shared memory.
func (l *SharedLayout) Start() uint64 {
	if len(l.statics) > 0 {
		return l.statics[0].Start
	}
	return l.dynamic
}

// End is the end of a block's shared memory. A single byte that was taken for the
// dynamic segment gets its byte even if the launch asks for none.
func (l *SharedLayout) End(dynamicBytes uint32) uint64 {
	switch {
	case l.hasDynamic || dynamicBytes > 0:
		return l.dynamic + uint64(max(dynamicBytes, 1))
	case len(l.statics) > 0:
		return l.statics[len(l.statics)-1].End
	default:
		return 0
	}
}

// Nearest returns the variable that holds an address, or else the one before it.
func (l *SharedLayout) Nearest(address, end uint64) SharedVariable {
	if len(l.statics) == 0 || address >= l.dynamic && end > l.dynamic {
		return SharedVariable{check.Range{Start: l.dynamic, End: max(end, l.dynamic)}, "the dynamic shared memory"}
	}
	i, _ := slices.BinarySearchFunc(l.statics, address+1, func(v SharedVariable, bound uint64) int { return cmp.Compare(v.Start, bound) })
	return l.statics[max(i-1, 0)]
}
