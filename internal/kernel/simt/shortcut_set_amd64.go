package simt

import (
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// instructionSet is the handlers for one kind of processor, by name.
type instructionSet struct {
	usable   bool
	handlers map[string]uintptr
}

var (
	scalar     = byName(scalarHandlers[:])
	noShortcut = scalar["leave"]

	avx2 = instructionSet{
		cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI1,
		byName(scalarHandlers[:], avx2Arithmetic[:], avx2Memory[:]),
	}
	avx512 = instructionSet{
		avx2.usable && cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL,
		byName(scalarHandlers[:], avx512Arithmetic[:], avx512Math[:], avx512Memory[:], avx512Warp[:]),
	}

	// vectors is the set in use. A kernel must run with the one it was loaded with.
	vectors = bestSet()
)

func bestSet() *instructionSet {
	switch {
	case avx512.usable:
		return &avx512
	case avx2.usable:
		return &avx2
	default:
		return new(instructionSet)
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
	avx512Arithmetic [88]handlerEntry
	avx512Math       [25]handlerEntry
	avx512Memory     [15]handlerEntry
	avx512Warp       [8]handlerEntry
	scalarHandlers   [19]handlerEntry
)

//go:noescape
func runAVX512(w *warp, in, stop *instruction)

//go:noescape
func runAVX2(w *warp, in, stop *instruction)

func leaveShortcuts() //nolint:unused // The assembly jumps to it.
func recordAccess()   //nolint:unused // The assembly jumps to it.

var laneNumbers = [warpSize]uint32{ //nolint:unused // The assembly reads it.
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31,
}

// The assembly of exp2 reads these.
const exp2Limit = ir.Exp2Limit //nolint:unused

var exp2Terms = ir.Exp2Terms //nolint:unused
