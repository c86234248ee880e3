package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/lower/buffers"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// A suspension splits the block that holds it, so the control flow around it must
// become branches. Yet the body of async.execute may have only one block, so the
// host's control flow cannot simply be flattened first; see flattenTasks.

// moveAsyncBodies puts the body of each async.func in a func.func for a while, since many
// passes enter only those. Bufferization would even change it without its analysis. The
// async.func stays behind for its callers, with a body that nothing runs.
func (j *Job) moveAsyncBodies() error {
	needsPass := func(op *mlirtext.Op) bool {
		return op.Is("vector.", "gpu.warp_execute_on_lane_0") && !op.Is("vector.print") || op.Is("vector.print") && op.Mentions("vector<")
	}
	return j.edit(asyncBodies, func(e *mlirtext.Editor) {
		for function := range e.Ops("async.func") {
			if !function.HasBody() || j.memory == nil && !slices.ContainsFunc(function.Nested(), needsPass) {
				continue
			}
			inputs, results := AwaitedSignature(function)
			renameReturns(e, function, "func.return")
			c := e.Code("unused", function)
			c.Add("%s\n%s", function.Head, mlirtext.Label(c.Names(len(inputs)), inputs))
			c.Do(`"llvm.unreachable"() : () -> ()`)
			c.Add("%s\n%s", function.Tail, defineFunction(function.Symbol()+buffers.BodySuffix, false, inputs, results, e.Body(function), c.Location))
			e.Set(function, c.String())
		}
	})
}

const asyncBodies = "the bodies of async functions move to plain functions and back"

// restoreAsyncBodies undoes [Job.moveAsyncBodies].
func (j *Job) restoreAsyncBodies() error {
	return j.edit(asyncBodies, func(e *mlirtext.Editor) {
		functions := map[string]*mlirtext.Op{}
		for function := range e.Ops("async.func") {
			functions[function.Symbol()+buffers.BodySuffix] = function
		}
		for body := range e.Ops("func.func") {
			if function := functions[body.Symbol()]; function != nil {
				renameReturns(e, body, "async.return")
				e.Set(function, function.Head+e.Body(body)+function.Tail)
				e.Set(body, "")
			}
		}
	})
}

func renameReturns(e *mlirtext.Editor, function *mlirtext.Op, name string) {
	for _, block := range function.Blocks {
		if p := block.Last().Parts(); strings.HasSuffix(p.Name, ".return") {
			p.Name = name
			e.Set(block.Last(), p.String())
		}
	}
}

// groupTokens adds to a group, in place of a value, the token of a task that waits
// for it. The runtime's groups hold only tokens.
func (j *Job) groupTokens() error {
	return j.editLines("a value that is added to a group gets a task that waits for it", func(op *mlirtext.Op, number int) string {
		if !op.Is("async.add_to_group") || !op.Mentions("(!async.value<") {
			return op.Head
		}
		p := op.Parts()
		token := fmt.Sprint("%member", number)
		task := fmt.Sprintf(`%s = "async.execute"(%s) <{operandSegmentSizes = array<i32: 0, 1>}> ({
			%s
			"async.yield"() : () -> () %[5]s
			}) : (%[4]s) -> !async.token %[5]s`,
			token, p.Operands[0], mlirtext.Label([]string{token + "_held"}, valueType.FindStringSubmatch(p.OperandTypes[0])[1:]), p.OperandTypes[0], p.Location)
		p.Operands[0], p.OperandTypes[0] = token, "!async.token"
		return task + "\n" + p.String()
	})
}

// lowerAsyncFunctions turns async functions into coroutines.
func (j *Job) lowerAsyncFunctions() error {
	var p plan
	p.add(j.holds(func(op *mlirtext.Op) bool { return splitsControlFlow(op, "async.func") }), "async.func(convert-scf-to-cf)")
	p.add(j.Module.Has("async.func"), "async-func-to-async-runtime")
	return j.run(p...)
}

// splitsControlFlow reports whether op may suspend or fail a coroutine of the
// given kind from inside structured control flow.
func splitsControlFlow(op *mlirtext.Op, kind string) bool {
	if !op.Is("async.", "cf.assert") {
		return false
	}
	coroutine := op.Inside("async.execute", "async.func")
	return coroutine != nil && coroutine.Is(kind) && op.Parent.Is("scf.")
}

// flattenHost turns the control flow that remains into branches.
func (j *Job) flattenHost() error {
	var p plan
	p.add(j.has("scf."), "convert-scf-to-cf")
	j.queue(p)
	return nil
}

// lowerAsyncRuntime turns coroutines into calls to the runtime. It must precede
// gpu-to-llvm, which cannot convert async types.
func (j *Job) lowerAsyncRuntime() error {
	if j.holds(buffers.HasBox) {
		if err := j.flush(); err != nil {
			return err
		}
		if err := j.edit("the runtime frees the tensor that an async value holds", buffers.FreeWithValues); err != nil {
			return err
		}
	}
	async := j.Module.Mentions("!async.")
	count := async && !j.Module.Has("async.runtime.add_ref", "async.runtime.drop_ref")
	if count {
		if err := j.passReferences(); err != nil {
			return err
		}
	}
	var p plan
	p.add(count, "async-runtime-ref-counting")
	p.add(async || j.Module.Has("async."), "convert-async-to-llvm")
	if j.queue(p); !j.Module.Has("async.coro.") {
		return nil
	}
	// A coroutine that never suspends has unreachable blocks, which are not converted.
	if err := j.flush(); err != nil || !j.Module.Has("async.coro.") {
		return err
	}
	return j.run("canonicalize")
}
