// Package lower takes an MLIR program down to the LLVM dialect, with its kernels
// as PTX, by running mlir-opt.
//
// Lowering is a fixed series of stages, listed in [Job.Lower]. Each looks at the module and
// runs only the passes that it needs, so a program may already be lowered in part or in full.
// Where no pass does what is needed, a stage edits the module's text. The larger edits are in
// the packages below this one, which know nothing of the order of stages.
package lower

import (
	"context"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower/buffers"
	"github.com/cuasync/cuasync/internal/command/lower/explain"
	"github.com/cuasync/cuasync/internal/command/lower/loops"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
	"github.com/cuasync/cuasync/internal/command/source"
	"github.com/cuasync/cuasync/internal/command/toolchain"
)

// Options say how kernels are compiled.
type Options struct {
	// Chip, such as sm_80, is the target of kernels that name none. If it is
	// empty, the oldest chip that has the kernels' operations is used.
	Chip string
	// Toolkit is the prefix of a CUDA toolkit with libdevice, or empty if there is none.
	Toolkit string
	// Sparse says where operations on sparse tensors run: on the host if it is empty, in
	// cuSPARSE if it is "library", and in kernels of their own if it is "kernels".
	Sparse string
}

// Result is a lowered program.
type Result struct {
	Source *source.File
	Module *mlirtext.Module
	// Passes are the passes that ran, in mlir-opt's pipeline syntax.
	Passes []string
	// Edits describe the edits made between passes, which Passes do not show.
	Edits []string
	// Exported is true after [Job.Export].
	Exported bool
}

// Pipeline returns the passes as a value for mlir-opt's --pass-pipeline.
func (r *Result) Pipeline() string { return toolchain.Pipeline(r.Passes...) }

// Job is one lowering under way. Between [Parse] and [Job.Lower], its methods say how
// the program is entered.
type Job struct {
	Result
	Options
	ctx  context.Context
	mlir *toolchain.MLIR

	queued     []string       // passes that Module does not show yet; see passes.go
	expected   []string       // operations that they may add
	next, last []string       // the tools to preload during the next run of mlir-opt, and during the last
	memory     *buffers.Owner // nil unless the command makes buffers
	handedOver bool           // see handOverTensors
	whole      bool           // it becomes an executable that starts in the module
	addCaller  func() error
	lasting    loops.Lasting
}

// Parse reads a program. A fault in the program is a [*source.Error].
func Parse(ctx context.Context, mlir *toolchain.MLIR, file *source.File, options Options) (*Job, error) {
	j := &Job{Result: Result{Source: file}, Options: options, ctx: ctx, mlir: mlir, next: []string{"mlir-opt"}}
	j.addCaller = func() error { return nil }
	text, err := j.runTool(file.Text)
	if err != nil {
		return nil, j.explain().Parse(err)
	}
	j.Module = mlirtext.Parse(strings.ReplaceAll(text, `loc("`+mlirtext.StdinName+`":`, "loc("+mlirtext.Quote(file.Name)+":"))
	// Their locations tell the program's own allocations from those that passes add.
	j.Module = j.Module.WithOwnLocations(file.Name, "memref.alloc", "memref.alloca")
	return j, nil
}

// Lower lowers the program, and preloads the tools that the caller is going to run. A fault
// in the program or in a pass is a [*source.Error].
func (j *Job) Lower(tools ...string) (*Result, error) {
	j.last, j.lasting = tools, buffers.LastingAllocas(j.Module)
	err := runStages(
		j.checkSource,
		j.surveyBuffers,
		j.moveAsyncBodies,
		j.lowerTOSA,
		j.applySchedule,
		j.addCaller,
		j.rewriteVectors,
		j.decompose,
		j.bufferize,
		j.dropMemorySpaces,
		j.launchMappedLoops,
		j.checkKernels,
		j.lowerWarpRegions,
		j.lowerToLoops,
		j.manageBuffers,
		j.moveAllocasToHeap,
		j.expand,
		j.restoreAsyncBodies,
		j.restoreStackInLoops,
		j.outlineKernels,
		j.mergeKernelModules,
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
		j.hoistAllocas,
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

func (j *Job) explain() explain.Lowering {
	return explain.Lowering{MLIR: j.mlir, Source: j.Source, Module: j.Module, Chip: j.Chip}
}

// holds reports whether an operation satisfies match.
func (j *Job) holds(match func(*mlirtext.Op) bool) bool { return j.Module.Find(match) != nil }
