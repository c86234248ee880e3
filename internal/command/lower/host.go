package lower

import (
	"github.com/cuasync/cuasync/internal/command/lower/streams"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// orderStreams gives each GPU operation the form that gpu-to-llvm accepts, in
// which it takes one token and gives one.
//
// gpu-async-region does that for a synchronous program. It breaks hand-written
// token graphs and host_shared allocations, so there the operations are edited
// one by one.
func (j *Job) orderStreams() error {
	if !j.holds(streams.IsLacking) {
		return nil
	}
	if !j.Module.Mentions(streams.Token) && !j.holds(streams.IsSharedAlloc) {
		j.queue(plan{onFunctions("gpu-async-region")})
		return nil
	}
	return j.editLines("GPU operations without exactly one token get a stream of their own", streams.Give)
}

// convertSharedTokens lowers the GPU operations ahead of the tasks if GPU tokens
// travel between tasks in values. Only gpu-to-llvm can convert those, and only
// while async.execute still stands.
func (j *Job) convertSharedTokens() error {
	if !j.Module.Mentions(streams.TokenInValue) {
		return nil
	}
	if err := runStages(j.orderStreams, j.lowerKernels); err != nil {
		return err
	}
	return j.run(append(j.simplifyIndexing(), "gpu-to-llvm")...)
}

// lowerHost converts everything outside the kernels to the LLVM dialect.
func (j *Job) lowerHost() error {
	if !j.holds(isUnlowered) && !j.holds(isUnloweredLaunch) && len(j.queued) == 0 && !j.Module.Has("gpu.module") {
		return nil
	}
	p := j.simplifyIndexing()
	p.add(j.has("math."), "convert-math-to-llvm", "convert-math-to-libm")
	p.add(j.has("vector.", "math."), "convert-vector-to-llvm")
	p.add(j.has("gpu."), "gpu-to-llvm")
	p.add(true, "convert-to-llvm", "reconcile-unrealized-casts")
	// Source lines let the emulator name the place of a fault, and a trace that of a task.
	// MLIR 19 can emit only full line tables, which mark the PTX as a debug build.
	if j.mlir.Major >= 22 {
		// The pass crashes at a global that an inlined operation brought, and refuses a
		// call without a place. The queued passes do not care, so they need not run first.
		j.Module = j.Module.WithPlainLocations(j.Source.Name)
		p = append(p, "ensure-debug-info-scope-on-llvm-func{emission-kind=DebugDirectivesOnly}")
	}
	if j.queue(p); !j.Module.Has("gpu.module", "gpu.launch") {
		j.next = j.last
	} else if j.compileSimpleKernels() {
		j.lowerVersions()
		return nil
	}
	return j.flush()
}

// simplifyIndexing returns the passes that conversion to LLVM expects first.
func (j *Job) simplifyIndexing() plan {
	var p plan
	p.add(j.has("memref."), "expand-strided-metadata")
	p.add(j.has("memref.", "affine."), "lower-affine")
	p.add(j.has("arith.ceildivsi", "arith.ceildivui", "arith.floordivsi"), "arith-expand")
	return p
}

func isUnlowered(op *mlirtext.Op) bool {
	return !op.Is("llvm.", "nvvm.", "builtin.module", "gpu.module", "gpu.module_end", "gpu.binary", "gpu.launch_func")
}

func isUnloweredLaunch(op *mlirtext.Op) bool {
	return op.Is("gpu.launch_func") && (op.Mentions("(index") || op.Mentions(streams.Token))
}

// hoistAllocas keeps the allocas that any pass made from growing the stack.
func (j *Job) hoistAllocas() error {
	return j.edit("allocas move out of loops, and launches in loops give their stack space back", j.lasting.HoistAllocas)
}
