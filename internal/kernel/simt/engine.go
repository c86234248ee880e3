package simt

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
	"github.com/cuasync/cuasync/internal/kernel/native/codegen"
	"github.com/cuasync/cuasync/internal/kernel/native/llc"
	"github.com/cuasync/cuasync/internal/settings"
)

// Engine says what runs a kernel's instructions.
type Engine uint8

// The engines, in the order of the choices of CUASYNC_ENGINE.
const (
	// Automatic interprets a kernel at once. If it proves hot and LLVM is there, it is
	// compiled in the background, and its launches change over when that is done.
	Automatic Engine = iota
	Interpreter
	// Compiler compiles a kernel before its first launch, and fails the launch if LLVM does.
	Compiler
)

var engineNames = []string{"auto", "interpreter", "compiler"}

// ChosenEngine returns the one that CUASYNC_ENGINE names.
var ChosenEngine = sync.OnceValues(func() (Engine, error) {
	name, err := settings.Choice("CUASYNC_ENGINE", engineNames...)
	return Engine(slices.Index(engineNames, name)), err
})

// FindCompiler returns the LLVM that compiles kernels, or says why there is none.
var FindCompiler = sync.OnceValues(llc.Find)

// variant is a kernel for blocks of one shape, which is what gets compiled. Launches share it.
type variant struct {
	block   driver.Dim
	spent   atomic.Int64 // the time that it has been interpreted for
	watched watchedLaunches

	// The cache is looked in once the variant is hot, and LLVM is run once it is due.
	isHot, isDue atomic.Bool

	code atomic.Pointer[native.Code]
	mu   sync.Mutex // held while it is compiled
	done bool
	err  error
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
	v := &variant{block: block}
	if len(k.variants) < maxVariants || k.module.engine == Compiler {
		k.variants = append(k.variants, v)
	} else {
		v.isDue.Store(true)
	}
	return v
}

// compile blocks until the variant has been compiled, or found unfit for that, or with
// cachedOnly found missing from the cache.
func (k *Kernel) compile(v *variant, cachedOnly bool) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.done {
		var code *native.Code
		code, v.err = k.compileFor(v.block, cachedOnly)
		v.code.Store(code)
		v.done = !errors.Is(v.err, llc.ErrNotCached)
	}
	if errors.Is(v.err, codegen.ErrUnfit) {
		return nil
	}
	return v.err
}

func (k *Kernel) compileFor(block driver.Dim, cachedOnly bool) (*native.Code, error) {
	compiler, err := k.module.findCompiler()
	if err != nil {
		return nil, err
	}
	p := k.program(block)
	if p == nil || k.module.engine == Automatic && !codegen.IsWorthwhile(p) {
		return nil, codegen.ErrUnfit
	}
	return compiler.Compile(p, cachedOnly)
}

// program returns the kernel's typed form, or nil if it has an indexed branch.
func (k *Kernel) program(block driver.Dim) *ir.Program {
	fn := k.entry
	p := &ir.Program{Start: fn.afterPrologue, Block: [3]uint32{block.X, block.Y, block.Z}, FrameBytes: fn.stackBytes}
	for i := range fn.code {
		in := &fn.code[i]
		if in.flow == flowTable {
			return nil
		}
		p.Steps = append(p.Steps, ir.Step{Op: in.op, Guard: in.guard, Negated: in.flip != 0, Target: in.target})
	}
	for _, c := range fn.constants {
		typed := ir.Constant{Slot: c.Slot, Value: c.value + k.shared.Address(c.shared), Address: c.global || c.shared != nil}
		if c.global {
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
	if code := l.variant.code.Load(); code != nil {
		if wk.kernel.module.engine == Compiler || wk.rounds >= shortRounds || l.count*volume(l.shape.cluster)*volume(l.Block) >= shortThreads {
			wk.attach(code)
		}
		return
	}
	switch v := l.variant; {
	case wk != l.first || v.isDue.Load():
	case wk.rounds == 1 && l.count == 1 && len(wk.resident) > 0:
		l.started = time.Since(epoch) // The shortest launches never read the clock.
	case wk.rounds > 1 && (wk.rounds < shortRounds || wk.rounds%shortRounds == 0):
		// LLVM takes a core from the launch, which pays only if that has long to go.
		elapsed := time.Since(epoch) - l.started
		left := max(float64(elapsed)*float64(l.unclaimed())/float64(l.count-l.unclaimed()), float64(elapsed)/2)
		// The first blocks are the slowest, being watched, so the guess is poor at first.
		cost := llc.Estimate(len(wk.kernel.entry.code))
		wk.kernel.compileLater(v, elapsed > hotTime, elapsed > cost/4 && left > 1.5*float64(cost))
	}
}

// noteTime follows a launch. A kernel is due once it has been interpreted for a share of the
// time that LLVM would take, so that a program of many brief kernels does not keep LLVM busy.
func (wk *worker) noteTime(v *variant) {
	if wk.rounds > 1 && !v.isDue.Load() && v.code.Load() == nil {
		spent := time.Duration(v.spent.Add(int64(time.Since(epoch) - wk.launch.started)))
		wk.kernel.compileLater(v, spent > hotTime, spent > llc.Estimate(len(wk.kernel.entry.code))/dueShare)
	}
}

func (k *Kernel) compileLater(v *variant, hot, due bool) {
	if k.module.engine == Automatic && (due && !v.isDue.Swap(true) || hot && !v.isHot.Load() && !v.isHot.Swap(true)) {
		go k.compile(v, !due) //nolint:errcheck // Without compiled code the kernel is interpreted.
	}
}
