package simt

import (
	"math"
	"slices"

	"github.com/cuasync/cuasync/internal/kernel/access"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
	"github.com/cuasync/cuasync/internal/kernel/raw"
)

// A warp is in one of three states. Compiled code stops only at the start of a segment, so
// the interpreter can always take over, and compiled code can take a warp back at any such
// start. Scheduling stays with the warp's turn, whichever engine runs its steps.
type mode uint8

const (
	interpreted mode = iota // all its registers are in their rows, and its lanes on its paths
	compiled                // it is at the start of a segment, and compiled code has the rest
	spilled                 // the same, but the interpreter is running that segment
)

// compiledWarp is a warp's part in running compiled code.
type compiledWarp struct {
	mode     mode
	code     *native.Code
	state    *native.Warp
	segment  int32
	prepared uint64 // the launch whose prologue it has run
	changes  int    // how often it has failed to stay with compiled code in this block
}

// compiledWorker is a worker's part in it.
type compiledWorker struct {
	code    *native.Code
	context *native.Context
	windows *access.Windows
	block   *Block // that the windows on shared memory look into
	inside  bool   // compiled code is running
	paths   []native.Path
}

// attach makes the worker run compiled code for the rest of the launch.
func (wk *worker) attach(code *native.Code) {
	if wk.spareCompiled == nil || wk.spareCompiled.code != code {
		x, steps := code.NewContext(), wk.kernel.Entry.Steps
		wk.spareCompiled = &compiledWorker{code: code, context: x, windows: access.NewWindows(code, x, func(step int32) *ir.Op { return steps[step].Op })}
	}
	wk.compiled = wk.spareCompiled
	wk.checker.UseWindows(wk.compiled.windows)
	x, grid := wk.compiled.context, wk.launch.Grid
	x.Grid, x.Args, x.TurnFuel = [3]uint32{grid.X, grid.Y, grid.Z}, uintptr(raw.AddressOf(wk.checker.Args())), turnFuel
}

// prepare gives a block's warps their state for the worker's code.
func (e *compiledWorker) prepare(b *Block) {
	if b.warps[0].compiled.code == e.code {
		return
	}
	var next *native.Warp
	for _, w := range slices.Backward(b.warps) {
		next = e.code.NewWarp(w.index, w.frameOf(w.worker.kernel.Entry).registers.Base, &w.tid, next)
		w.compiled = compiledWarp{code: e.code, state: next}
	}
}

// startCompiled follows start.
func (w *Warp) startCompiled(e *compiledWorker) {
	e.prepare(w.block)
	c, first := &w.compiled, int32(0)
	if id := w.worker.launch.id; c.prepared == id {
		first = e.code.Start
	} else {
		c.prepared = id
	}
	c.state.Live, c.changes = w.live, 0
	w.suspend(first)
	w.shareStack()
}

func (w *Warp) shareStack() {
	if s := w.stack; s != nil {
		start, stride := s.Extent()
		w.compiled.state.Stack, w.compiled.state.StackStride = uintptr(start), stride
	}
}

// suspend puts all the warp's live lanes at the start of a segment.
func (w *Warp) suspend(segment int32) {
	w.compiled.state.Active = w.compiled.state.Live
	w.stopAt(segment)
}

// stopAt notes where compiled code has left the warp.
func (w *Warp) stopAt(segment int32) {
	c := &w.compiled
	s := c.code.Segments[segment]
	c.mode, c.segment, w.pc, w.active, w.live = compiled, segment, s.Start, c.state.ActiveAt(s), c.state.Live
}

// run runs compiled code in a block.
func (e *compiledWorker) run(b *Block, w *Warp, segment int32) (last *Warp, at int32, why native.Reason) {
	x := e.context
	if watched := b.Races != nil; e.block != b || x.Watched != watched {
		e.block, x.Watched = b, watched
		w.Checker.MoveSharedWindows(b.Shared)
	}
	x.Block, x.Fuel, e.inside = [3]uint32{b.id.X, b.id.Y, b.id.Z}, w.fuel, true
	index, at, why := x.Run(w.compiled.state, segment)
	last, e.inside = b.warps[index], false
	last.fuel = x.Fuel
	return last, at, why
}

// runCompiled is run for as long as compiled code can do it. What is left is the interpreter's.
func (w *Warp) runCompiled(e *compiledWorker) {
	c := &w.compiled
	if c.mode == interpreted && !w.adopt(e) {
		return
	}
	if w.active != c.state.ActiveAt(e.code.Segments[c.segment]) { // The lanes have parted in a spilled segment.
		w.release(e)
	}
	for c.mode != interpreted {
		if c.mode == spilled {
			if !w.finishSegment(e) {
				return
			}
			continue
		}
		if w.fuel > 0 {
			_, at, _ := e.run(w.block, w, c.segment)
			w.stopAt(at)
		}
		switch s := e.code.Segments[c.segment]; {
		case w.fuel <= 0:
			if w.active != w.live {
				w.release(e)
				c.changes-- // That is no failure.
			}
			w.stop = 0
			return
		case !s.Contained && w.active != w.live:
			w.release(e)
		default:
			w.spill(e)
		}
	}
}

func (w *Warp) spill(e *compiledWorker) {
	e.code.Spill(w.compiled.state, e.code.Segments[w.compiled.segment])
	w.compiled.mode = spilled
}

// finishSegment interprets the rest of a spilled segment, unless the running path stops first.
func (w *Warp) finishSegment(e *compiledWorker) (finished bool) {
	c := &w.compiled
	s := e.code.Segments[c.segment]
	w.stop = s.End
	if w.interpret(); w.stop == 0 {
		return false
	}
	w.stop = math.MaxInt32
	for _, i := range s.Windows {
		w.Checker.OpenWindow(i)
	}
	// A warp that has polled its fuel away gives way where the interpreter would have it.
	if w.fuel <= 0 || w.undefined != nil || !e.code.Reload(c.state, s) {
		w.release(e)
		return true
	}
	w.shareStack()
	w.stopAt(c.segment + 1)
	return true
}

// release hands the warp over to the interpreter.
func (w *Warp) release(e *compiledWorker) {
	c := &w.compiled
	e.code.Release(c.state, e.code.Segments[c.segment], c.mode == spilled, func(p native.Path) {
		w.paths = append(w.paths, path{fn: w.fn, pc: p.Step, lanes: p.Lanes})
		w.stop = min(w.stop, p.Step)
	})
	c.mode, c.prepared = interpreted, 0
	c.changes++
}

// adopt hands it to compiled code, if that can go on from where its lanes are. A change
// costs as much as dozens of steps, so a warp that keeps coming back tries ever more seldom.
func (w *Warp) adopt(e *compiledWorker) bool {
	e.prepare(w.block)
	c := &w.compiled
	if w.fuel <= 0 || w.undefined != nil || w.arrival.lanes != 0 {
		return false
	}
	if c.changes > eagerChanges && c.changes&(c.changes-1) != 0 {
		c.changes++
		return false
	}
	e.paths = append(e.paths[:0], native.Path{Step: w.pc, Lanes: w.active})
	for _, p := range w.paths {
		if p.state != runnable || p.fn != w.fn {
			return false
		}
		e.paths = append(e.paths, native.Path{Step: p.pc, Lanes: p.lanes})
	}
	segment, ok := e.code.Adopt(c.state, e.paths)
	if !ok {
		c.changes++
		return false
	}
	w.paths, w.stop = w.paths[:0], math.MaxInt32
	w.shareStack()
	w.stopAt(segment)
	return true
}

// blame returns the warp that has faulted in compiled code, and puts it at the step that did.
func (e *compiledWorker) blame(address uintptr) *Warp {
	w := e.block.warps[e.context.Running()]
	segment, step := e.context.Blame(address)
	w.stopAt(segment)
	w.pc = step
	return w
}
