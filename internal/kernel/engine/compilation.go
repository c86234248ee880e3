package engine

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
	"github.com/cuasync/cuasync/internal/kernel/native/codegen"
	"github.com/cuasync/cuasync/internal/kernel/native/llc"
)

// A kernel is hot once it has been interpreted for hotTime, and the cache is then searched for it.
// It is due once that time is one part in dueShare of what compiling takes, and LLVM is then run.
const (
	hotTime  = 2 * time.Millisecond
	dueShare = 8
)

// Compilation is one kernel's way to compiled code, for blocks of one shape. Goroutines may share it.
type Compilation struct {
	policy  Policy
	steps   int
	program func() *ir.Program

	spent        atomic.Int64 // the time that it has been interpreted for
	isHot, isDue atomic.Bool

	code atomic.Pointer[native.Code]
	mu   sync.Mutex // held while it is compiled
	done bool
	err  error
}

// NewCompilation returns one for a kernel of so many steps. The function program is called
// when the kernel's typed form is needed, and returns nil if it has none.
func NewCompilation(p Policy, steps int, program func() *ir.Program) *Compilation {
	c := &Compilation{policy: p, steps: steps, program: program}
	c.isDue.Store(p.Choice != Automatic)
	return c
}

// Code returns the compiled code, or nil if there is none yet. It does not block.
func (c *Compilation) Code() *native.Code { return c.code.Load() }

// WantsTime reports whether the time spent in the interpreter can still start LLVM.
func (c *Compilation) WantsTime() bool { return !c.isDue.Load() && c.Code() == nil }

// NoteProgress is for a launch that has been interpreted for some time, and has started so many of its
// clusters. LLVM takes a core from the launch, so it is started only if the launch has long to go.
func (c *Compilation) NoteProgress(elapsed time.Duration, started, total uint64) {
	left := max(float64(elapsed)*float64(total-started)/float64(started), float64(elapsed)/2)
	// The first blocks are the slowest, being watched for races, so the guess is poor at first.
	cost := llc.Estimate(c.steps)
	c.compileLater(elapsed > hotTime, elapsed > cost/4 && left > 1.5*float64(cost))
}

// NoteLaunch is for a launch that has ended. Waiting for a share of LLVM's own time keeps
// a program of many brief kernels from keeping LLVM busy.
func (c *Compilation) NoteLaunch(elapsed time.Duration) {
	spent := time.Duration(c.spent.Add(int64(elapsed)))
	c.compileLater(spent > hotTime, spent > llc.Estimate(c.steps)/dueShare)
}

func (c *Compilation) compileLater(hot, due bool) {
	if due && !c.isDue.Swap(true) || hot && !c.isHot.Load() && !c.isHot.Swap(true) {
		go c.compile(!due) //nolint:errcheck // Without compiled code the kernel is interpreted.
	}
}

// Compile blocks until the kernel has been compiled or found unfit for that, which is no error.
func (c *Compilation) Compile() error { return c.compile(false) }

func (c *Compilation) compile(cachedOnly bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.done {
		var code *native.Code
		code, c.err = c.runCompiler(cachedOnly)
		c.code.Store(code)
		c.done = !errors.Is(c.err, llc.ErrNotCached)
	}
	if errors.Is(c.err, codegen.ErrUnfit) {
		return nil
	}
	return c.err
}

func (c *Compilation) runCompiler(cachedOnly bool) (*native.Code, error) {
	compiler, err := c.policy.FindCompiler()
	if err != nil {
		return nil, err
	}
	p := c.program()
	if p == nil || c.policy.Choice == Automatic && !codegen.IsWorthwhile(p) {
		return nil, codegen.ErrUnfit
	}
	return compiler.Compile(p, cachedOnly)
}
