package simt

import (
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
)

// Function is a decoded kernel or device function. Every warp has one register
// file for each function that it has entered. Package decode fills it in, and it never changes after that.
type Function struct {
	Name          string
	Kernel        bool
	Steps         []Step   // nil if the module only declares the function
	AfterPrologue int32    // The steps before this give the same values in every block of a launch.
	Origins       *Origins // nil unless it has a shuffle

	RegisterBytes uint32
	Constants     []Constant // what a new register file holds
	State         []ir.Slot  // the other registers, which recursion saves

	// The function's frame on each thread's stack holds its param and local
	// variables. FramePointer is the register with the frame's local address.
	StackBytes, StackAlign uint32
	UsesStack              bool
	FramePointer           ir.Reg
	Variadic               bool
	Params, Results        Places

	Callees         []*Function
	CallsIndirectly bool
	UsesReserved    bool // shared memory
	SharedVariables []*ptx.Variable
	SitesEnd        int // one more than the last number of its memory sites
}

// Constant is a register that has the same value in all lanes, for good.
type Constant struct {
	ir.Slot
	Value  uint64
	Global bool          // it is the address of a global variable
	Shared *ptx.Variable // if set, its address in the running kernel is added
}

// enter makes fn the running function, with the warp's register file for it.
func (w *Warp) enter(fn *Function) {
	if w.fn != fn {
		w.use(w.frameOf(fn))
	}
}

func (w *Warp) use(f *frame) { w.fn, w.frame, w.Registers = f.fn, f, f.registers }

func (w *Warp) frameOf(fn *Function) *frame {
	f := w.frames[fn]
	if f == nil {
		f = &frame{fn: fn, registers: raw.NewRegisters(fn.RegisterBytes)}
		w.frames[fn] = f
		for _, c := range fn.Constants {
			f.registers.Fill(c.Slot, ir.AllLanes, c.Value+w.worker.kernel.shared.Address(c.Shared))
		}
	}
	return f
}
