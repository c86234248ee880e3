package simt

import (
	"github.com/cuasync/cuasync/internal/kernel/interpret"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
	"github.com/cuasync/cuasync/internal/kernel/raw"
	"github.com/cuasync/cuasync/internal/kernel/vector"
)

// function is a decoded kernel or device function. Every warp has one register
// file for each function that it has entered.
type function struct {
	name          string
	index         int
	kernel        bool
	code          []instruction // nil if the module only declares the function
	afterPrologue int32
	origins       *origins // nil unless it has a shuffle

	registerBytes uint32
	constants     []constant // what a new register file holds
	state         []ir.Slot  // the other registers, which recursion saves

	// The function's frame on each thread's stack holds its param and local
	// variables. framePointer is the register with the frame's local address.
	stackBytes, stackAlign uint32
	usesStack              bool
	framePointer           ir.Reg
	variadic               bool
	params, results        places

	callees         []*function
	callsIndirectly bool
	usesReserved    bool // shared memory
	sharedVariables []*ptx.Variable
	sitesEnd        int // one more than the last of its indices in worker.sites
}

// constant is a register that has the same value in all lanes, for good.
type constant struct {
	ir.Slot
	value  uint64
	global bool          // it is the address of a global variable
	shared *ptx.Variable // if set, its address in the running kernel is added
}

// execFunc runs an instruction for the lanes of m, which is never empty.
type execFunc func(w *warp, m ir.Mask)

// instruction is a decoded instruction, or one step of it. Its size is vector.StepBytes.
type instruction struct {
	shortcut vector.Shortcut
	exec     execFunc
	op       *ir.Op
	compute  interpret.Func // of op, if that only computes
	// The instruction runs in the lanes where guard differs from flip.
	guard ir.Reg
	flip  ir.Mask

	flow        flow
	followsWork bool  // it is unguarded, and ends a basic block that has others
	target      int32 // of a branch

	origin int32 // if this is an instruction's first step, one more than its index in the PTX
	line   int32
	source ptx.Location
	warned uint32 // the hazards that have been reported here; accessed atomically
}

// flow is where an instruction sends the lanes that execute it.
type flow uint8

const (
	flowNext flow = iota
	flowBranch
	flowTable // brx.idx
	flowLeave // ret and exit
)

// enter makes fn the running function, with the warp's register file for it.
func (w *warp) enter(fn *function) {
	if w.fn != fn {
		w.use(w.frameOf(fn))
	}
}

func (w *warp) use(f *frame) { w.fn, w.frame, w.Registers = f.fn, f, f.registers }

func (w *warp) frameOf(fn *function) *frame {
	f := w.frames[fn]
	if f == nil {
		f = &frame{fn: fn, registers: raw.NewRegisters(fn.registerBytes)}
		w.frames[fn] = f
		for _, c := range fn.constants {
			f.registers.Fill(c.Slot, ir.AllLanes, c.value+w.worker.kernel.shared.Address(c.shared))
		}
	}
	return f
}
