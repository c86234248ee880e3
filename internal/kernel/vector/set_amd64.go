package vector

import (
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

var (
	scalar     = byName(scalarHandlers[:])
	noShortcut = scalar["leave"]

	// AVX2 is the set for processors with AVX2, FMA and BMI1.
	AVX2 = Set{
		cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI1,
		byName(scalarHandlers[:], avx2Arithmetic[:], avx2Memory[:]),
	}
	// AVX512 is the set for those that also have AVX-512 F, BW, DQ and VL.
	AVX512 = Set{
		AVX2.Usable && cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL,
		byName(scalarHandlers[:], avx512Arithmetic[:], avx512Math[:], avx512Memory[:], avx512Warp[:]),
	}
)

// best returns the fastest set that the processor can run.
func best() *Set {
	switch {
	case AVX512.Usable:
		return &AVX512
	case AVX2.Usable:
		return &AVX2
	default:
		return new(Set)
	}
}

// Run runs the set's shortcuts from in on, until it reaches stop or one declines. It
// leaves the warp's PC at the first step that has not run.
func (v *Set) Run(w *Warp, in, stop *Shortcut) {
	if v == &AVX512 {
		runAVX512(w, in, stop)
	} else {
		runAVX2(w, in, stop)
	}
}

// byName lets later tables override earlier ones.
func byName(tables ...[]handlerEntry) map[string]uintptr {
	handlers := map[string]uintptr{}
	for _, table := range tables {
		for _, e := range table {
			handlers[strings.TrimRight(string(e.name[:]), "\x00")] = e.address
		}
	}
	return handlers
}

type handlerEntry struct {
	address uintptr
	name    [16]byte
}

// The assembly fills these in.
var (
	avx2Arithmetic   [66]handlerEntry
	avx2Memory       [8]handlerEntry
	avx512Arithmetic [87]handlerEntry
	avx512Math       [24]handlerEntry
	avx512Memory     [15]handlerEntry
	avx512Warp       [8]handlerEntry
	scalarHandlers   [19]handlerEntry
)

//go:noescape
func runAVX512(w *Warp, in, stop *Shortcut)

//go:noescape
func runAVX2(w *Warp, in, stop *Shortcut)

func leaveShortcuts() //nolint:unused // The assembly jumps to it.
func recordAccess()   //nolint:unused // The assembly jumps to it.

var laneNumbers = [warpSize]uint32{ //nolint:unused // The assembly reads it.
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
}

//nolint:unused // The assembly reads them.
const (
	warpSize       = ir.WarpSize
	narrowRowBytes = ir.NarrowRowBytes
	exp2Limit      = ir.Exp2Limit
)

var exp2Terms = ir.Exp2Terms //nolint:unused // The assembly reads it.
