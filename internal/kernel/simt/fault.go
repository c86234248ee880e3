package simt

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
)

// ErrCanceled is the result of a launch that was stopped through [Launch.Cancel].
var ErrCanceled = errors.New("the kernel was canceled")

// Position is where a lane of the running path is.
func (w *Warp) Position(lane int) check.Position {
	in := &w.fn.Steps[w.pc]
	return w.worker.kernel.sources.Position(w.block.id, w.Thread(lane), in.Line, in.Source)
}

func (w *Warp) fault(lane int, code driver.Code, format string, args ...any) *check.Fault {
	return &check.Fault{Code: code, Kernel: w.worker.kernel.Name, Position: w.Position(lane), Message: fmt.Sprintf(format, args...)}
}

// Fail ends the launch. It does not return: the worker recovers the fault.
func (w *Warp) Fail(lane int, code driver.Code, format string, args ...any) {
	panic(w.fault(lane, code, format, args...))
}

// IsNews reports whether a hazard at the running instruction is to be reported. An
// instruction warns of each kind once, and a kernel maxWarnings times, since
// unrolling repeats one bug at many lines.
func (w *Warp) IsNews(h check.Hazard) bool {
	if w.worker.launch.Strict {
		return true
	}
	warned := &w.fn.Steps[w.pc].warned
	return check.Hazard(atomic.LoadUint32(warned))&h == 0 && check.Hazard(atomic.OrUint32(warned, uint32(h)))&h == 0 &&
		w.worker.kernel.warnings[bits.TrailingZeros32(uint32(h))].Add(1) <= maxWarnings
}

// Warn reports a hazard, which ends a strict launch.
func (w *Warp) Warn(lane int, format string, args ...any) {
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

// Print writes the output of a device printf.
func (w *Warp) Print(text []byte) { w.print(w.worker.launch.Output, text) }

// PrintError writes the message of a failed assertion.
func (w *Warp) PrintError(text []byte) { w.print(w.worker.launch.Errors, text) }

func (w *Warp) print(to io.Writer, text []byte) {
	if l := w.worker.launch; to != nil {
		l.output.Lock()
		defer l.output.Unlock()
		_, _ = to.Write(text) // The device has no way to learn of a failure.
	}
}
