package simt

import (
	"errors"
	"fmt"
	"math/bits"
	"sync/atomic"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/check"
)

// ErrCanceled is the result of a launch that was stopped through [Launch.Cancel].
var ErrCanceled = errors.New("the kernel was canceled")

// Position is where a lane of the running path is.
func (w *warp) Position(lane int) check.Position {
	in := &w.fn.code[w.pc]
	return w.worker.kernel.module.sources.Position(w.block.id, w.thread(lane), in.line, in.source)
}

func (w *warp) fault(lane int, code driver.Code, format string, args ...any) *check.Fault {
	return &check.Fault{Code: code, Kernel: w.worker.kernel.Name, Position: w.Position(lane), Message: fmt.Sprintf(format, args...)}
}

// Fail ends the launch. It does not return: the worker recovers the fault.
func (w *warp) Fail(lane int, code driver.Code, format string, args ...any) {
	panic(w.fault(lane, code, format, args...))
}

// IsNews reports whether a hazard at the running instruction is to be reported. An
// instruction warns of each kind once, and a kernel maxWarnings times, since
// unrolling repeats one bug at many lines.
func (w *warp) IsNews(h check.Hazard) bool {
	if w.worker.launch.Strict {
		return true
	}
	warned := &w.fn.code[w.pc].warned
	return check.Hazard(atomic.LoadUint32(warned))&h == 0 && check.Hazard(atomic.OrUint32(warned, uint32(h)))&h == 0 &&
		w.worker.kernel.warnings[bits.TrailingZeros32(uint32(h))].Add(1) <= maxWarnings
}

// Warn reports a hazard, which ends a strict launch.
func (w *warp) Warn(lane int, format string, args ...any) {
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
