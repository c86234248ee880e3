package lower

import (
	"cmp"
	"regexp"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

var (
	libdeviceCall = regexp.MustCompile(`callee = @(__nv_\w+)`)
	exactCall     = regexp.MustCompile(`callee = @__nv_(ceil|copysign|fabs|floor|fma|fmax|fmin|rint|sqrt|trunc)f?\b`)
	intrinsics    = map[string]string{"fmax": "maxnum", "fmin": "minnum"} // the rest keep their names
)

// libdeviceOption returns the option that links libdevice if the kernels call it.
// Left to itself MLIR succeeds without the library, and the PTX then fails to load.
func (j *job) libdeviceOption() (string, error) {
	if j.Toolkit == "" {
		j.repair("libdevice is missing, so its exact functions become instructions", inlineExactMath)
	}
	call := j.Module.Find(func(op *mlirtext.Op) bool { return libdeviceCall.MatchString(op.Head) })
	switch {
	case call == nil:
		return "", nil
	case j.Toolkit != "":
		return ` toolkit="` + j.Toolkit + `"`, nil
	}
	e := j.Source.Errorf(call.Location(), "this operation needs %s from NVIDIA's libdevice", libdeviceCall.FindStringSubmatch(call.Head)[1])
	e.Cause = toolchain.ErrNoLibdevice.Error()
	return "", e
}

// inlineExactMath replaces a call that IEEE 754 defines exactly with LLVM's intrinsic.
func inlineExactMath(op *mlirtext.Op, _ int) string {
	match := exactCall.FindStringSubmatch(op.Head)
	if match == nil {
		return op.Head
	}
	call := op.Parts()
	call.Name, call.Attributes = "llvm.intr."+cmp.Or(intrinsics[match[1]], match[1]), ""
	return call.String()
}
