// Package explain says why a program could not be lowered. MLIR's own messages often name
// neither the cause nor the operation, so this package looks for both in the module, and
// adds the way out where one is known.
package explain

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/source"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// Lowering is the state of a lowering at the moment it failed.
type Lowering struct {
	MLIR   *toolchain.MLIR
	Source *source.File
	Module *mlirtext.Module // as the failed pass got it; nil if parsing failed
	Chip   string
}

var (
	blamed             = regexp.MustCompile(`, at '[\w.]+'$`)
	printfWithoutComma = regexp.MustCompile(`gpu\.printf\s+"(?:[^"\\]|\\.)*"\s*%`)
	anchored           = regexp.MustCompile(`^(?:[\w.]+\()*([\w-]+)`)
)

// Parse explains why mlir-opt could not read the source.
func (l Lowering) Parse(err error) error {
	err = l.Source.Explain("parsing", err)
	if e, ok := errors.AsType[*source.Error](err); ok && e.At.File == mlirtext.StdinName {
		e.At.File = l.Source.Name
		if l.MLIR.Major > 19 && printfWithoutComma.MatchString(l.Source.Line(e.At.Line)) {
			e.Cause = `in this version of MLIR a comma follows the format: write gpu.printf "%d", %x : i32`
		} else if l.MLIR.Major >= 21 && strings.Contains(e.Message, "'bufferization.to_memref'") {
			e.Cause = "in this version of MLIR it has another name: write bufferization.to_buffer %t : tensor<4xf32> to memref<4xf32>"
		}
	}
	return err
}

// passName returns a pass without its anchor and its options.
func passName(pass string) string { return anchored.FindStringSubmatch(pass)[1] }

// Pass explains the failure of one pass. If the pass crashed, it is run again on parts of the module.
func (l Lowering) Pass(ctx context.Context, pass string, err error) error {
	failure, ok := errors.AsType[*toolchain.Failure](err)
	if !ok {
		return err
	}
	e := l.Source.Failed("pass "+passName(pass), failure)
	cause, op := l.knownCause(ctx, pass, failure)
	e.Cause = cause
	if op != nil {
		e.At = op.Location()
		if e.Message = blamed.ReplaceAllString(e.Message, ""); !strings.Contains(e.Message, "'"+op.Name+"'") {
			e.Message += ", at '" + op.Name + "'"
		}
	}
	return e
}

// Unlowered explains an operation that the passes left behind without complaint.
func (l Lowering) Unlowered(op *mlirtext.Op) error {
	last := "convert-to-llvm"
	if op.OnDevice() {
		last = "convert-gpu-to-nvvm"
	}
	e := l.Source.Errorf(op.Location(), "pass %s left '%s' unlowered", last, op.Name)
	e.Cause = whyUnlowered(op)
	return e
}
