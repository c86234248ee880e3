// Package native compiles a kernel's typed form to machine code, with LLVM.
//
// A program is cut into segments (segment.go). An analysis finds the registers that are the
// same in a warp's lanes, or differ by constants, and keeps those as scalars (shape.go). Each
// segment's steps become a graph (lower*.go), and that becomes LLVM's text (write*.go). llc
// compiles it in a child process, since this one may hold another LLVM (compiler.go).
//
// Compiled code reports nothing. Whenever a check fails, or a step is too rare to compile, it
// stops before the segment, and the interpreter runs that (warp.go).
package native

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/cuasync/cuasync/internal/cache"
	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// Code is a compiled kernel. Goroutines may share it.
type Code struct {
	Segments []*Segment
	Windows  []WindowUse
	// Start is the segment at which a warp starts once it has run the steps before Program.Start.
	Start int32
	// LanesExit reports that some lanes of a warp may exit before the others.
	LanesExit bool

	entry        uintptr
	warpBytes    int
	scratchBytes int
	groupLanes   int
	threads      uint32
	segmentAt    map[int32]int32
	numbers      map[ir.Reg]int
}

// ErrUnfit is the error for a program that is too long, or whose lanes can wait at too many places.
var ErrUnfit = errors.New("the kernel is too large to compile")

// ErrNotCached is the error for a program that has yet to be compiled.
var ErrNotCached = errors.New("the kernel is not in the cache")

// maxSteps is the size of the largest program that is compiled. LLVM would take many seconds over more.
const maxSteps = 1 << 14

// Compile compiles a program, or finds it in the cache on disk. It blocks until that is done.
// With cachedOnly, it returns [ErrNotCached] rather than run LLVM.
func (c *Compiler) Compile(p *ir.Program, cachedOnly bool) (code *Code, err error) {
	defer func() {
		if r := recover(); r != nil {
			code, err = nil, fmt.Errorf("internal error in the compiler: %v\n%s", r, debug.Stack())
		}
	}()
	if len(p.Steps) > maxSteps {
		return nil, ErrUnfit
	}
	// Only the module's text identifies code, but writing it takes a while. So the cache also
	// notes the programs that it is likely to have.
	summary := summarize(p)
	_, seen := c.cache.Get(summary)
	if !seen && cachedOnly {
		return nil, ErrNotCached
	}
	pl := newPlan(p)
	if err := pl.findShapes(); err != nil {
		return nil, err
	}
	object, err := c.object(pl.module(), cachedOnly)
	if err != nil {
		return nil, err
	}
	if !seen {
		c.cache.Put(summary, nil)
	}
	code = &Code{
		Segments: pl.segments, Windows: pl.windows, Start: pl.segmentAt[p.Start],
		LanesExit: slices.ContainsFunc(pl.segments, func(s *Segment) bool { return s.partial }),
		warpBytes: pl.warpBytes, scratchBytes: int(pl.scratchBytes), groupLanes: pl.groupLanes, threads: p.Block[0] * p.Block[1] * p.Block[2], segmentAt: pl.segmentAt, numbers: pl.numbers,
	}
	if err := code.load(object); err != nil {
		return nil, fmt.Errorf("loading what %s has made: %w", c.Path, err)
	}
	return code, nil
}

func summarize(p *ir.Program) cache.Key {
	var text []byte
	for _, s := range p.Steps {
		text = binary.LittleEndian.AppendUint32(append(text, byte(s.Code), byte(s.Type)), uint32(s.Dst))
	}
	return cache.NewKey("summary", fmt.Sprint(p.Block), string(text))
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

// Estimate is roughly how long LLVM takes over a program of some steps.
func Estimate(steps int) time.Duration {
	return 40*time.Millisecond + time.Duration(steps)*400*time.Microsecond
}
