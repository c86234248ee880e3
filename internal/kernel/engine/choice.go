// Package engine decides whether a kernel is interpreted or compiled, and when to run LLVM.
//
// The interpreter starts at once, while compiling can take seconds. So by default a kernel is
// interpreted until it has used a share of the time that compiling would take, and is then
// compiled in the background. Package simt reports that time, and runs the code once it is there.
package engine

import (
	"slices"
	"sync"

	"github.com/cuasync/cuasync/internal/kernel/native/llc"
	"github.com/cuasync/cuasync/internal/settings"
)

// Choice says what runs a kernel's instructions.
type Choice uint8

// The choices of CUASYNC_ENGINE, in order.
const (
	// Automatic interprets a kernel at once. If it proves hot and LLVM is there, it is
	// compiled in the background, and its launches change over when that is done.
	Automatic Choice = iota
	Interpreter
	// Compiler compiles a kernel before its first launch, and fails the launch if LLVM does.
	Compiler
)

var names = []string{"auto", "interpreter", "compiler"}

func (c Choice) String() string { return names[c] }

// Chosen returns the one that CUASYNC_ENGINE names.
var Chosen = sync.OnceValues(func() (Choice, error) {
	name, err := settings.Choice("CUASYNC_ENGINE", names...)
	return Choice(slices.Index(names, name)), err
})

// FindCompiler returns the LLVM that compiles kernels, or says why there is none.
var FindCompiler = sync.OnceValues(llc.Find)

// Policy is how a kernel is to be run.
type Policy struct {
	Choice       Choice
	FindCompiler func() (*llc.Compiler, error)
}
