// Package codegen translates a kernel's typed form to LLVM IR that runs one warp.
//
// It has three stages. The program is cut into segments (segment.go), and an analysis finds the
// registers that are the same in a warp's lanes, or differ by constants, so that those can be kept
// as scalars (shape.go). Each segment's steps become a graph of operations (lower*.go). The graph
// is written as LLVM's text (write*.go), with the helpers of module.ll.tmpl.
//
// The stages share a package because they call each other: the analysis lowers a segment to learn
// what it leaves in its registers, and the writer adds nodes for the checks of each access.
package codegen

import (
	"errors"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
)

// ErrUnfit is the error for a program that is too long, or whose lanes can wait at too many places.
var ErrUnfit = errors.New("the kernel is too large to compile")

// MaxSteps is the size of the largest program that is worth translating. LLVM would take many seconds over more.
const MaxSteps = 1 << 14

// Generate returns the text of a program's module, and what [native.Load] must know to run it.
func Generate(p *ir.Program) (module string, layout native.Layout, err error) {
	pl := newPlan(p)
	if err := pl.findShapes(); err != nil {
		return "", layout, err
	}
	module = pl.module()
	layout = native.Layout{
		Windows: pl.windows, Start: pl.segmentAt[p.Start], WarpBytes: pl.warpBytes, ScratchBytes: int(pl.scratchBytes),
		GroupLanes: pl.groupLanes, Threads: p.Block[0] * p.Block[1] * p.Block[2],
	}
	for id := range pl.segments {
		layout.Segments = append(layout.Segments, pl.describe(id))
	}
	return module, layout, nil
}

// IsWorthwhile reports whether compiled code would run enough of a program to pay for each
// change between the engines.
func IsWorthwhile(p *ir.Program) bool {
	const stepsPerChange = 4
	compiled, changes, before := 0, 0, body
	for _, step := range p.Steps[p.Start:] {
		kind := kindOf(step)
		compiled += int(oneIf(kind != opaque))
		changes += int(oneIf(kind == opaque && before != opaque))
		before = kind
	}
	return compiled >= stepsPerChange*changes
}
