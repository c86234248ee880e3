// Package finish makes the last edits to a lowered module, for a program that cuasync
// compiles and links. The output of cuasync lower lacks them, and so also runs on MLIR's
// own runtime.
package finish

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

var (
	taskFunction = regexp.MustCompile(`^(async_execute_fn|parallel_compute_fn|async_dispatch_fn)(_\d+)?$`)
	directives   = regexp.MustCompile(`(?m)^(#di_compile_unit\d* = .*emissionKind = )DebugDirectivesOnly`)
)

// Text returns the text for mlir-translate. In a library, private functions are kept from the linker.
func Text(lowered *mlirtext.Module, library bool) string {
	e := lowered.Edit()
	poolFrames(e)
	outlineLaunches(e)
	packWeights(e)
	m := e.Result()
	names := taskNames(m)
	m = m.Replace(func(op *mlirtext.Op) string {
		if op.Is("llvm.call") && names[op.Callee()] != "" {
			return calling(op, names[op.Callee()])
		}
		if !op.Is("llvm.func") {
			return op.Head
		}
		head, symbol := op.Head, op.Symbol()
		if name := names[symbol]; name != "" {
			head = strings.Replace(head, `sym_name = "`+symbol+`"`, "sym_name = "+mlirtext.Quote(name), 1)
		}
		// A library's private functions would clash with those of another.
		if library && op.IsPrivate() && op.HasBody() && !op.Mentions("llvm.emit_c_interface") {
			head = strings.Replace(head, "#llvm.linkage<external>", "#llvm.linkage<internal>", 1)
		}
		return head
	})
	// The kernels are compiled by now, and the host's code needs whole line tables.
	return directives.ReplaceAllString(m.String(), "${1}LineTablesOnly")
}

// calling returns a call, whose callee has a plain name, with another callee.
func calling(call *mlirtext.Op, callee string) string {
	return strings.Replace(call.Head, "callee = @"+call.Callee(), "callee = @"+mlirtext.Quote(callee), 1)
}

// frameFunctions replace the C library's for the frames of coroutines.
var frameFunctions = map[string]struct{ name, kind string }{
	"aligned_alloc": {"cuasyncAllocateFrame", "!llvm.func<ptr (i64, i64)>"},
	"free":          {"cuasyncFreeFrame", "!llvm.func<void (ptr)>"},
}

// poolFrames takes the frames of coroutines from the runtime, which is faster than malloc
// at memory that one thread allocates and another frees.
func poolFrames(e *mlirtext.Editor) {
	modules := map[*mlirtext.Op]bool{}
	for begin := range e.Ops("llvm.intr.coro.begin") {
		function, calls := begin.Function(), []*mlirtext.Op{e.Value(begin.Operands()[1]).Op}
		for _, op := range function.Nested() {
			if op.Is("llvm.intr.coro.free") {
				calls = append(calls, e.Value(op.Results()[0]).Users...)
			}
		}
		if calls[0].Callee() != "aligned_alloc" || slices.ContainsFunc(calls[1:], func(op *mlirtext.Op) bool { return op.Callee() != "free" }) {
			continue // the program manages this frame itself
		}
		for _, call := range calls {
			e.Set(call, calling(call, frameFunctions[call.Callee()].name))
		}
		modules[function.Parent] = true
	}
	for module := range modules {
		for _, replaced := range []string{"aligned_alloc", "free"} {
			f, ops := frameFunctions[replaced], module.Blocks[0].Ops
			if !slices.ContainsFunc(ops, func(op *mlirtext.Op) bool { return op.Symbol() == f.name }) {
				declaration := mlirtext.Parts{Name: "llvm.func", Attributes: fmt.Sprintf(" <{function_type = %s, sym_name = %q}>", f.kind, f.name), Location: module.Loc()}
				e.Before(ops[0], declaration.Around(""))
			}
		}
	}
}

// outlineLaunches moves each launch to a function of its own. A launch puts its arguments on
// the stack, and LLVM takes quadratic time over a function that holds thousands of those.
func outlineLaunches(e *mlirtext.Editor) {
	for number, op := range e.InnerFirst("gpu.launch_func") {
		launch, c := op.Parts(), e.Code("launch", op)
		if len(launch.Results) > 0 {
			continue
		}
		name, operands := fmt.Sprint(op.Function().Symbol(), ".launch_", number), launch.Operands
		launch.Operands = c.Names(len(operands))
		var arguments []string
		for i, kind := range launch.OperandTypes {
			arguments = append(arguments, launch.Operands[i]+": "+kind)
		}
		c.Add("llvm.func internal @%s(%s) attributes {passthrough = [\"noinline\"]} {\n%s\nllvm.return }", mlirtext.Quote(name), strings.Join(arguments, ", "), launch)
		e.Before(op.Function(), c.String())
		e.Set(op, fmt.Sprintf("llvm.call @%s(%s) : %s %s", mlirtext.Quote(name), strings.Join(operands, ", "), mlirtext.FunctionType(launch.OperandTypes, nil), launch.Location))
	}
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
