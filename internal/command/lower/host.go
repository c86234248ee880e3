package lower

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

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
	return j.run(p...)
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
	return op.Is("gpu.launch_func") && (op.Mentions("(index") || op.Mentions(gpuToken))
}

// hoistAllocas keeps the allocas that any pass made from growing the stack.
func (j *Job) hoistAllocas() error {
	return j.edit("allocas move out of loops, and launches in loops give their stack space back", j.lasting.HoistAllocas)
}

var (
	taskFunction = regexp.MustCompile(`^(async_execute_fn|parallel_compute_fn|async_dispatch_fn)(_\d+)?$`)
	directives   = regexp.MustCompile(`(?m)^(#di_compile_unit\d* = .*emissionKind = )DebugDirectivesOnly`)
)

// ForCompiler returns the module's text for mlir-translate. The host's code gets line
// tables, each task is named after the function that starts it, and a library's private
// functions are kept from the linker, where they would clash with another's.
func (r *Result) ForCompiler() string {
	m, names := r.Module, taskNames(r.Module)
	m = m.Replace(func(op *mlirtext.Op) string {
		if op.Is("llvm.call") && names[op.Callee()] != "" {
			return strings.Replace(op.Head, "callee = @"+op.Callee(), "callee = @"+mlirtext.Quote(names[op.Callee()]), 1)
		}
		if !op.Is("llvm.func") {
			return op.Head
		}
		head, symbol := op.Head, op.Symbol()
		if name := names[symbol]; name != "" {
			head = strings.Replace(head, `sym_name = "`+symbol+`"`, "sym_name = "+mlirtext.Quote(name), 1)
		}
		if r.exported && op.IsPrivate() && op.HasBody() && !op.Mentions("llvm.emit_c_interface") {
			head = strings.Replace(head, "#llvm.linkage<external>", "#llvm.linkage<internal>", 1)
		}
		return head
	})
	return directives.ReplaceAllString(m.String(), "${1}LineTablesOnly")
}

// taskNames returns a name such as main.task_2 for each function that holds a task.
func taskNames(m *mlirtext.Module) map[string]string {
	callers := map[string]string{}
	for call := range m.Ops("llvm.call") {
		if callee := call.Callee(); taskFunction.MatchString(callee) && callers[callee] == "" {
			callers[callee] = call.Function().Symbol() // the program's functions precede those of the passes
		}
	}
	names, counts := map[string]string{}, map[string]int{}
	for function := range m.Ops("llvm.func") {
		task := function.Symbol()
		if !strings.HasPrefix(task, "async_execute_fn") || callers[task] == "" {
			continue
		}
		owner := task
		for steps := 0; callers[owner] != "" && steps < len(callers); steps++ {
			owner = callers[owner]
		}
		counts[owner]++
		names[task] = fmt.Sprint(owner, ".task_", counts[owner])
	}
	return names
}
