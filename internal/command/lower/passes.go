package lower

import (
	"slices"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// Starting mlir-opt takes longer than most passes do, so a stage queues its passes
// when it can, and they run together. The module is then out of date, which is safe
// under two rules. A stage that queues passes names the operations that they may add
// and that a later stage chooses passes for. And queued passes never add what a later
// edit looks for, so an edit that finds nothing in the old module has nothing to do.

// plan is a list of passes.
type plan []string

// add appends the passes if they are needed.
func (p *plan) add(needed bool, passes ...string) {
	if needed {
		*p = append(*p, passes...)
	}
}

func onFunctions(pass string) string { return "func.func(" + pass + ")" }
func onKernels(pass string) string   { return "gpu.module(" + pass + ")" }

// queue adds passes to the next run. They may add operations of the named dialects,
// such as "scf.".
func (j *Job) queue(passes plan, adds ...string) {
	if len(passes) > 0 {
		j.queued, j.expected = append(j.queued, passes...), append(j.expected, adds...)
	}
}

// has reports whether the module may hold one of the operations once the queued
// passes have run. See [mlirtext.Op.Is] for the names.
func (j *Job) has(names ...string) bool {
	return j.Module.Has(names...) || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(j.expected, name) })
}

// run applies the queued passes and then these, if there are any of these.
func (j *Job) run(passes ...string) error {
	if len(passes) == 0 {
		return nil
	}
	return j.runWith(nil, passes...)
}

// flush brings the module up to date.
func (j *Job) flush() error {
	if len(j.queued) == 0 {
		return nil
	}
	return j.runWith(nil)
}

// runWith applies the queued passes and then these, with more flags for mlir-opt. If
// they fail together it runs them again one at a time, to name the pass and to see
// the module that it was given.
func (j *Job) runWith(flags []string, passes ...string) error {
	passes = append(j.queued, passes...)
	j.queued, j.expected = nil, nil
	text, err := j.runTool(j.Module.String(), append([]string{"--pass-pipeline=" + toolchain.Pipeline(passes...)}, flags...)...)
	switch {
	case err == nil:
		j.Module, j.Passes = mlirtext.Parse(text), append(j.Passes, passes...)
		return nil
	case len(passes) == 0:
		return j.Source.Explain("an edit", err)
	case len(passes) == 1:
		return j.explain().Pass(j.ctx, passes[0], err)
	}
	for _, pass := range passes {
		if err := j.runWith(flags, pass); err != nil {
			return err
		}
	}
	return nil
}

// runTool runs mlir-opt, while the tools that come next load.
func (j *Job) runTool(input string, flags ...string) (string, error) {
	return j.mlir.RunBefore(j.ctx, j.next, input, "mlir-opt", slices.Concat(flags, mlirtext.PrintFlags)...)
}
