// Package llc compiles a kernel's typed form to machine code. It has package codegen write LLVM IR,
// and runs LLVM's llc on that in a child process, since this one may hold another LLVM. Object
// files are cached on disk.
package llc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/cuasync/cuasync/internal/cache"
	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/native"
	"github.com/cuasync/cuasync/internal/kernel/native/codegen"
)

// ErrNotCached is the error for a program that has yet to be compiled.
var ErrNotCached = errors.New("the kernel is not in the cache")

// Compile compiles a program, or finds it in the cache on disk. It blocks until that is done.
// With cachedOnly, it returns [ErrNotCached] rather than run LLVM. For a program that is too
// large, it returns [codegen.ErrUnfit].
func (c *Compiler) Compile(p *ir.Program, cachedOnly bool) (code *native.Code, err error) {
	defer func() {
		if r := recover(); r != nil {
			code, err = nil, fmt.Errorf("internal error in the compiler: %v\n%s", r, debug.Stack())
		}
	}()
	if len(p.Steps) > codegen.MaxSteps {
		return nil, codegen.ErrUnfit
	}
	// Only the module's text identifies code, but writing it takes a while. So the cache also
	// notes the programs that it is likely to have.
	summary := summarize(p)
	_, seen := c.cache.Get(summary)
	if !seen && cachedOnly {
		return nil, ErrNotCached
	}
	module, layout, err := codegen.Generate(p)
	if err != nil {
		return nil, err
	}
	object, err := c.object(module, cachedOnly)
	if err != nil {
		return nil, err
	}
	if !seen {
		c.cache.Put(summary, nil)
	}
	if code, err = native.Load(object, layout); err != nil {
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

// Estimate is roughly how long LLVM takes over a program of some steps.
func Estimate(steps int) time.Duration {
	return 40*time.Millisecond + time.Duration(steps)*400*time.Microsecond
}
