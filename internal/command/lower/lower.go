// Package lower takes an MLIR program down to the LLVM dialect, with its kernels
// as PTX, by running mlir-opt.
//
// Lowering is a fixed series of stages. Each looks at the module that the last
// one left and chooses its passes, so a program may enter at any level and pays
// only for what it holds.
package lower

import (
	"context"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// Options say how kernels are compiled.
type Options struct {
	// Chip, such as sm_80, is the target of kernels that name none. If it is
	// empty, the oldest chip that has the kernels' operations is used.
	Chip string
	// Toolkit is the prefix of a CUDA toolkit with libdevice, or empty if there is none.
	Toolkit string
}

// Result is a lowered program.
type Result struct {
	Source *Source
	Module *mlirtext.Module
	// Passes are the passes that ran, in mlir-opt's pipeline syntax.
	Passes []string
	// Repairs describe the edits made between passes, which Passes do not show.
	Repairs []string
}

// Pipeline returns the passes as a value for mlir-opt's --pass-pipeline.
func (r *Result) Pipeline() string { return pipeline(r.Passes) }

func pipeline(passes []string) string { return "builtin.module(" + strings.Join(passes, ",") + ")" }

// job is one lowering under way.
type job struct {
	Result
	Options
	ctx  context.Context
	mlir *toolchain.MLIR
}

// Lower lowers a program. A fault in the program or in a pass is an [*Error].
func Lower(ctx context.Context, mlir *toolchain.MLIR, source *Source, options Options) (*Result, error) {
	j := &job{Result: Result{Source: source}, Options: options, ctx: ctx, mlir: mlir}
	err := runStages(
		j.parse,
		j.applySchedule,
		j.checkKernels,
		j.awaitEntries,
		j.decompose,
		j.bufferize,
		j.lowerWarpRegions,
		j.expandSubgroups,
		j.lowerToLoops,
		j.expand,
		j.outlineKernels,
		j.declareWorkgroupMemory,
		j.splitParallelLoops,
		j.groupTokens,
		j.flattenTasks,
		j.lowerAsyncFunctions,
		j.convertSharedTokens,
		j.lowerTasks,
		j.orderStreams,
		j.flattenHost,
		j.lowerAsyncRuntime,
		j.lowerKernels,
		j.lowerHost,
		j.checkLowered,
		j.compileKernels,
	)
	if err != nil {
		return nil, err
	}
	return &j.Result, nil
}

func runStages(stages ...func() error) error {
	for _, stage := range stages {
		if err := stage(); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) parse() error {
	text, err := j.mlir.Run(j.ctx, j.Source.Text, "mlir-opt", mlirtext.PrintFlags...)
	if err != nil {
		return j.explainParse(err)
	}
	j.Module = mlirtext.Parse(strings.ReplaceAll(text, `loc("`+stdinName+`":`, "loc("+mlirtext.Quote(j.Source.Name)+":"))
	return nil
}

// run applies passes to the module. If they fail together it runs them again one
// at a time, to name the pass and to see the module that it was given.
func (j *job) run(passes ...string) error { return j.runWith(nil, passes...) }

// runWith is run with more flags for mlir-opt.
func (j *job) runWith(flags []string, passes ...string) error {
	if len(passes) == 0 {
		return nil
	}
	args := slices.Concat([]string{"--pass-pipeline=" + pipeline(passes)}, flags, mlirtext.PrintFlags)
	text, err := j.mlir.Run(j.ctx, j.Module.String(), "mlir-opt", args...)
	if err == nil {
		j.Module, j.Passes = mlirtext.Parse(text), append(j.Passes, passes...)
		return nil
	}
	if len(passes) == 1 {
		return j.explainPass(passes[0], err)
	}
	for _, pass := range passes {
		if err := j.runWith(flags, pass); err != nil {
			return err
		}
	}
	return nil
}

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

func onDevice(op *mlirtext.Op) bool { return op.Inside("gpu.module", "gpu.launch") != nil }

// holds reports whether an operation satisfies match.
func (j *job) holds(match func(*mlirtext.Op) bool) bool { return j.Module.Find(match) != nil }

// mentions reports whether an operation's attributes or types hold the text.
func (j *job) mentions(text string) bool {
	return j.holds(func(op *mlirtext.Op) bool { return op.Mentions(text) })
}
