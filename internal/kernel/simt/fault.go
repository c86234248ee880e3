package simt

import (
	"errors"
	"fmt"
	"math/bits"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// ErrCanceled is the result of a launch that was stopped through [Launch.Cancel].
var ErrCanceled = errors.New("the kernel was canceled")

// Position is one thread at one instruction.
type Position struct {
	Block, Thread driver.Dim
	Line          int // in the PTX
	module        *Module
	source        ptx.Location
}

func (p Position) String() string {
	text := fmt.Sprintf("block %s, thread %s, PTX line %d", dimText(p.Block), dimText(p.Thread), p.Line)
	if p.source.Line == 0 {
		return text
	}
	place := func(l ptx.Location) string { return fmt.Sprintf("%s:%d", p.module.files[l.File], l.Line) }
	if p.source.Caller == 0 {
		return fmt.Sprintf("%s (%s)", text, place(p.source))
	}
	return fmt.Sprintf("%s (%s, inlined at %s)", text, place(p.source), place(p.module.callers[p.source.Caller-1]))
}

func dimText(d driver.Dim) string { return fmt.Sprintf("(%d,%d,%d)", d.X, d.Y, d.Z) }

// Fault is a bug that a kernel has shown. It matches its Code under errors.Is.
type Fault struct {
	Code   driver.Code
	Kernel string
	Position
	Message string
}

func (f *Fault) Error() string { return fmt.Sprintf("%s (%v)", f.Text(), f.Code) }

// Text describes the fault without its code, as suits a warning.
func (f *Fault) Text() string {
	return fmt.Sprintf("kernel %s, %v: %s", f.Kernel, f.Position, f.Message)
}

func (f *Fault) Unwrap() error { return f.Code }

// position is where a lane of the running path is.
func (w *warp) position(lane int) Position {
	in := &w.fn.code[w.pc]
	return Position{
		Block:  w.block.id,
		Thread: w.thread(lane),
		Line:   int(in.line),
		module: w.worker.kernel.module,
		source: in.source,
	}
}

func (w *warp) fault(lane int, code driver.Code, format string, args ...any) *Fault {
	return &Fault{Code: code, Kernel: w.worker.kernel.Name, Position: w.position(lane), Message: fmt.Sprintf(format, args...)}
}

// fail ends the launch. It does not return: the worker recovers the fault.
func (w *warp) fail(lane int, code driver.Code, format string, args ...any) {
	panic(w.fault(lane, code, format, args...))
}

// hazard is a kind of bug that a GPU runs through without complaint.
type hazard uint32

const (
	hazardRace hazard = 1 << iota
	hazardUninitialized
	hazardPadding
	hazardMask
	hazardBarrier
	hazardUndefined
)

// isNews reports whether a hazard at the running instruction is to be reported. An
// instruction warns of each kind once, and a kernel maxWarnings times, since
// unrolling repeats one bug at many lines.
func (w *warp) isNews(h hazard) bool {
	if w.worker.launch.Strict {
		return true
	}
	warned := &w.fn.code[w.pc].warned
	return hazard(atomic.LoadUint32(warned))&h == 0 && hazard(atomic.OrUint32(warned, uint32(h)))&h == 0 &&
		w.worker.kernel.warnings[bits.TrailingZeros32(uint32(h))].Add(1) <= maxWarnings
}

// warn reports a hazard, which ends a strict launch.
func (w *warp) warn(lane int, format string, args ...any) {
	l, f := w.worker.launch, w.fault(lane, driver.ErrLaunchFailed, format, args...)
	if l.Strict {
		panic(f)
	}
	if l.Warn != nil {
		l.output.Lock()
		defer l.output.Unlock()
		l.Warn(f)
	}
}
