package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// Outlining gives each kernel a gpu.module. MLIR spends about 3 ms on a module whatever it
// holds, and finds a launch's module by reading the symbols from the top. So a program with
// many gets a few large ones, in front of its functions.

// kernelsPerModule leaves enough modules for MLIR's threads.
const kernelsPerModule = 64

func (j *Job) mergeKernelModules() error {
	if len(j.Module.InnerFirst("gpu.launch", "gpu.module")) <= kernelsPerModule {
		return nil
	}
	if err := j.flush(); err != nil {
		return err
	}
	return j.edit("kernels share modules", mergeModules)
}

// holdsOnlyKernel reports whether a gpu.module has no target, and no symbol but one kernel.
func holdsOnlyKernel(module *mlirtext.Op) bool {
	_, attributes := module.Parts().Dictionaries()
	ops := module.Blocks[0].Ops
	return module.Parent.Parent == nil && attributes == "" && !module.Mentions("targets") && !module.Mentions("offloadingHandler") &&
		len(ops) == 1 && ops[0].Is("gpu.func") && ops[0].Mentions("gpu.kernel")
}

func mergeModules(e *mlirtext.Editor) {
	modules := slices.DeleteFunc(slices.Collect(e.Ops("gpu.module")), func(op *mlirtext.Op) bool { return !op.HasBody() || !holdsOnlyKernel(op) })
	moved := map[string]string{} // from a module's name to its kernel's new reference
	var merged []string
	for group := range slices.Chunk(modules, kernelsPerModule) {
		kernels, taken := []string{}, map[string]bool{}
		for _, module := range group {
			// The kernels of one function all have its name.
			kernel := module.Blocks[0].Ops[0]
			name := kernel.Symbol()
			for n := 0; taken[name]; n++ {
				name = fmt.Sprint(kernel.Symbol(), "_", n)
			}
			taken[name], moved[module.Symbol()] = true, "@"+mlirtext.Quote(group[0].Symbol())+"::@"+mlirtext.Quote(name)
			kernels = append(kernels, strings.Replace(e.Text(kernel), "sym_name = "+mlirtext.Quote(kernel.Symbol()), "sym_name = "+mlirtext.Quote(name), 1))
			e.Set(module, "")
		}
		merged = append(merged, group[0].Parts().Around(strings.Join(kernels, "\n")))
	}
	for launch := range e.Ops("gpu.launch_func") {
		old, _ := launch.Parts().Attribute("kernel")
		if module, _, _ := strings.Cut(old, "::@"); launch.Inside("builtin.module") == e.Top() && moved[mlirtext.SymbolName(module)] != "" {
			e.Set(launch, strings.Replace(launch.Head, "kernel = "+old, "kernel = "+moved[mlirtext.SymbolName(module)], 1))
		}
	}
	if len(merged) > 0 {
		e.Before(e.Top().Blocks[0].Ops[0], strings.Join(merged, "\n"))
	}
}
