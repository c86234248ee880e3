package lower

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

var (
	exactCall  = regexp.MustCompile(`^__nv_(ceil|copysign|fabs|floor|fma|fmax|fmin|rint|sqrt|trunc)f?$`)
	intrinsics = map[string]string{"fmax": "maxnum", "fmin": "minnum"} // the rest keep their names
)

// libdeviceOption returns the option that links libdevice if the kernels call it.
// Left to itself MLIR succeeds without the library, and the PTX then fails to load.
func (j *Job) libdeviceOption() (string, error) {
	if j.Toolkit == "" {
		if err := j.editLines("libdevice is missing, so its exact functions become instructions", inlineExactMath); err != nil {
			return "", err
		}
	}
	call := j.Module.Find(func(op *mlirtext.Op) bool { return strings.HasPrefix(op.Callee(), "__nv_") })
	switch {
	case call == nil:
		return "", nil
	case j.Toolkit != "":
		return ` toolkit="` + j.Toolkit + `"`, nil
	}
	e := j.Source.Errorf(call.Location(), "this operation needs %s from NVIDIA's libdevice", call.Callee())
	e.Cause = toolchain.ErrNoLibdevice.Error()
	return "", e
}

// inlineExactMath replaces a call that IEEE 754 defines exactly with LLVM's intrinsic.
func inlineExactMath(op *mlirtext.Op, _ int) string {
	match := exactCall.FindStringSubmatch(op.Callee())
	if match == nil {
		return op.Head
	}
	call := op.Parts()
	call.Name, call.Attributes = "llvm.intr."+cmp.Or(intrinsics[match[1]], match[1]), ""
	return call.String()
}
