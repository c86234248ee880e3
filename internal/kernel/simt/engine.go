package simt

import (
	"slices"
	"time"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/engine"
	"github.com/cuasync/cuasync/internal/kernel/ir"
)

// variant is a kernel for blocks of one shape, which is what gets compiled. Launches share it.
type variant struct {
	*engine.Compilation
	block   driver.Dim
	watched watchedLaunches
}

// variantFor returns a new variant that will never be compiled if the kernel has too many.
func (k *Kernel) variantFor(block driver.Dim) *variant {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, v := range k.variants {
		if v.block == block {
			return v
		}
	}
	v, policy := &variant{block: block}, k.Policy
	if len(k.variants) < maxVariants || policy.Choice == engine.Compiler {
		k.variants = append(k.variants, v)
	} else {
		policy.Choice = engine.Interpreter
	}
	v.Compilation = engine.NewCompilation(policy, len(k.Entry.Steps), func() *ir.Program { return k.program(block) })
	return v
}

// HasCode reports whether the kernel has been compiled for some shape of block.
func (k *Kernel) HasCode() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.ContainsFunc(k.variants, func(v *variant) bool { return v.Code() != nil })
}

// program returns the kernel's typed form, or nil if it has an indexed branch.
func (k *Kernel) program(block driver.Dim) *ir.Program {
	fn := k.Entry
	p := &ir.Program{Start: fn.AfterPrologue, Block: [3]uint32{block.X, block.Y, block.Z}, FrameBytes: fn.StackBytes}
	for i := range fn.Steps {
		in := &fn.Steps[i]
		if in.Flow == FlowTable {
			return nil
		}
		p.Steps = append(p.Steps, ir.Step{Op: in.Op, Guard: in.Guard, Negated: in.Flip != 0, Target: in.Target})
	}
	for _, c := range fn.Constants {
		typed := ir.Constant{Slot: c.Slot, Value: c.Value + k.shared.Address(c.Shared), Address: c.Global || c.Shared != nil}
		if c.Global {
			typed.Value = 0
		}
		p.Constants = append(p.Constants, typed)
	}
	return p
}

// chooseEngine follows each round of a worker that interprets, and precedes its first. It
// changes over once there is compiled code, unless the launch is too short to gain.
func (wk *worker) chooseEngine() {
	l := wk.launch
	if code := l.variant.Code(); code != nil {
		if wk.kernel.Policy.Choice == engine.Compiler || wk.rounds >= shortRounds || l.count*l.shape.cluster.Volume()*l.Block.Volume() >= shortThreads {
			wk.attach(code)
		}
		return
	}
	switch v := l.variant; {
	case wk != l.first || !v.WantsTime():
	case wk.rounds == 1 && l.count == 1 && len(wk.resident) > 0:
		l.started = time.Since(epoch) // The shortest launches never read the clock.
	case wk.rounds > 1 && (wk.rounds < shortRounds || wk.rounds%shortRounds == 0):
		v.NoteProgress(time.Since(epoch)-l.started, l.count-l.unclaimed(), l.count)
	}
}
