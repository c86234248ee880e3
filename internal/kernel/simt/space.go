package simt

import (
	"cmp"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// space is the address space of an access.
type space uint8

const (
	spaceGeneric space = iota
	spaceGlobal
	spaceShared
	spaceCluster // shared::cluster
	spaceLocal
	spaceConst
	spaceParam // a kernel's
)

func (s space) String() string {
	return [...]string{"generic", "global", "shared", "shared", "local", "constant", "parameter"}[s]
}

// Global and constant addresses are real ones. The other spaces start at zero, and
// appear in the generic space through windows that no host pointer can reach.
const (
	windowBytes  = 1 << 32
	sharedWindow = 0xC0DA_0001 * windowBytes
	localWindow  = 0xC0DA_0002 * windowBytes
	paramWindow  = 0xC0DA_0003 * windowBytes
	codeWindow   = 0xC0DA_0004 * windowBytes

	// The top byte of a shared::cluster address is zero for the thread's own
	// block, and otherwise one more than a block's rank.
	rankShift = 24
)

// window is what cvta adds to an address of the space.
func (s space) window() uint64 {
	switch s {
	case spaceShared, spaceCluster:
		return sharedWindow
	case spaceLocal:
		return localWindow
	case spaceParam:
		return paramWindow
	default:
		return 0
	}
}

// resolve turns a generic address into one of the space that it points into.
func (*warp) resolve(s space, address uint64) (space, uint64) {
	if s != spaceGeneric {
		return s, address
	}
	offset := address % windowBytes
	switch address - offset {
	case sharedWindow:
		if offset>>rankShift != 0 {
			return spaceCluster, offset
		}
		return spaceShared, offset
	case localWindow:
		return spaceLocal, offset
	case paramWindow:
		return spaceParam, offset
	}
	return spaceGlobal, address
}

var (
	spaceModifiers = []string{"global", "shared", "shared::cta", "shared::cluster", "local", "const", "param", "param::entry", "param::func"}
	modifierSpaces = []space{spaceGlobal, spaceShared, spaceShared, spaceCluster, spaceLocal, spaceConst, spaceParam, spaceParam, spaceLocal}
)

// takeSpace consumes the first modifier that names a space, if there is one.
func (d *decoder) takeSpace() space {
	for _, name := range d.Modifiers() {
		if i := slices.Index(spaceModifiers, name); i >= 0 {
			d.Take(name)
			return modifierSpaces[i]
		}
	}
	return spaceGeneric
}

// sharedLayout places a kernel's shared variables. Gaps between them let an
// overrun of one be caught before it reaches the next.
type sharedLayout struct {
	addresses   map[*ptx.Variable]uint64
	statics     []sharedVariable // by address
	staticBytes uint64           // as hardware would count them
	dynamic     uint64           // where the launch's own bytes start
	hasDynamic  bool
}

type sharedVariable struct {
	Range
	name string
}

const (
	// sharedStart is the lowest shared address, as on sm_90. It is also the
	// alignment that the widest swizzle of the tensor instructions needs.
	sharedStart   = 1024
	sharedGap     = 128
	reservedStart = 128
)

// isDynamic reports whether a shared variable names the dynamic segment. MLIR
// declares that as an aligned single byte rather than as an extern array.
func isDynamic(v *ptx.Variable) bool {
	return v.Size == 0 || v.Linkage == ptx.Extern || v.Size == 1 && v.Type == ptx.B8 && v.Align > 1
}

func alignUp(n, align uint64) uint64 { return (n + align - 1) &^ (align - 1) }

func layOutShared(variables []*ptx.Variable, reserved bool) sharedLayout {
	slices.SortFunc(variables, func(a, b *ptx.Variable) int {
		return cmp.Or(cmp.Compare(a.Pos.Line, b.Pos.Line), cmp.Compare(a.Pos.Column, b.Pos.Column))
	})
	variables = slices.Compact(variables)
	l := sharedLayout{addresses: map[*ptx.Variable]uint64{}}
	if reserved {
		l.statics = append(l.statics, sharedVariable{Range{Start: reservedStart, End: sharedStart}, "the reserved shared memory"})
	}
	next := uint64(sharedStart)
	for _, v := range variables {
		if isDynamic(v) {
			continue
		}
		align := uint64(sharedGap)
		if v.Size >= sharedStart {
			align = sharedStart
		}
		start := alignUp(next, max(align, v.Align))
		l.addresses[v] = start
		l.statics = append(l.statics, sharedVariable{Range{Start: start, End: start + v.Size}, v.Name})
		l.staticBytes = alignUp(l.staticBytes, v.Align) + v.Size
		next = start + v.Size + sharedGap
	}
	l.dynamic = alignUp(next, sharedStart)
	for _, v := range variables {
		if isDynamic(v) {
			l.addresses[v], l.hasDynamic = l.dynamic, true
		}
	}
	return l
}

// start is the lowest address of a block's shared memory.
func (l *sharedLayout) start() uint64 {
	if len(l.statics) > 0 {
		return l.statics[0].Start
	}
	return l.dynamic
}

// end is the end of a block's shared memory. A single byte that was taken for the
// dynamic segment gets its byte even if the launch asks for none.
func (l *sharedLayout) end(dynamicBytes uint32) uint64 {
	switch {
	case l.hasDynamic || dynamicBytes > 0:
		return l.dynamic + uint64(max(dynamicBytes, 1))
	case len(l.statics) > 0:
		return l.statics[len(l.statics)-1].End
	default:
		return 0
	}
}

// nearest returns the variable that holds an address, or else the one before it.
func (l *sharedLayout) nearest(address, end uint64) sharedVariable {
	if len(l.statics) == 0 || address >= l.dynamic && end > l.dynamic {
		return sharedVariable{Range{Start: l.dynamic, End: max(end, l.dynamic)}, "the dynamic shared memory"}
	}
	i, _ := slices.BinarySearchFunc(l.statics, address+1, func(v sharedVariable, bound uint64) int { return cmp.Compare(v.Start, bound) })
	return l.statics[max(i-1, 0)]
}
