package explain

import (
	"context"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// crashingOp returns the operation at which a pass crashes, or nil. A crash names
// none, so this hides the operations after some point, and searches for the point
// where the crash comes back.
func (l Lowering) crashingOp(ctx context.Context, pass string) *mlirtext.Op {
	suspects := slices.DeleteFunc(slices.Collect(l.Module.Ops()), func(op *mlirtext.Op) bool {
		return op.Tail != "" || op.EndsBlock || op.Symbol() != "" // others are verified against these
	})
	crashes := func(visible int) bool {
		hidden := suspects[visible:]
		module := l.Module.Replace(func(op *mlirtext.Op) string {
			if len(hidden) == 0 || op != hidden[0] {
				return op.Head
			}
			hidden = hidden[1:]
			return strings.Replace(op.Head, `"`, `"`+mlirtext.HiddenDialect, 1)
		})
		_, err := l.MLIR.Run(ctx, module.String(), "mlir-opt", mlirtext.AllowHidden, "--pass-pipeline="+toolchain.Pipeline(pass))
		failure, ok := errors.AsType[*toolchain.Failure](err)
		return ok && failure.Signal != 0
	}
	if n := sort.Search(len(suspects)+1, crashes); 0 < n && n <= len(suspects) {
		return suspects[n-1]
	}
	return nil
}
