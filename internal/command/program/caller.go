package program

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/array"
	"github.com/cuasync/cuasync/internal/command/lower"
	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// callDeclarations are the functions of call.c.txt.
const callDeclarations = `
func.func private @cuasync_take_size() -> index
func.func private @cuasync_give_size(index)
func.func private @cuasync_take(index) -> memref<?xi8> attributes {llvm.emit_c_interface}
func.func private @cuasync_give(index) -> memref<?xi8> attributes {llvm.emit_c_interface}
func.func private @cuasync_start_clock()
func.func private @cuasync_stop_clock()
`

// caller returns MLIR for cuasync_call, which copies the inputs, times one call of the
// function and copies the outputs. It is lowered with the program, so its buffers are
// freed and made reachable for kernels like any that bufferization makes.
func (s *Signature) caller(function *mlirtext.Op) string {
	c := callCode{mlirtext.Code{Stem: "%call", Location: function.Loc()}}
	var arguments, updated []string
	for _, v := range s.Inputs {
		arguments = append(arguments, c.take(v))
		if v.isMemref() {
			updated = append(updated, arguments[len(arguments)-1])
		}
	}
	c.Do("func.call @cuasync_start_clock() : () -> ()")
	outputs := lower.CallAndAwait(&c.Code, function, arguments)
	c.Do("func.call @cuasync_stop_clock() : () -> ()")
	if len(outputs) == 0 {
		outputs = updated
	}
	for i, v := range s.Outputs {
		c.give(v, outputs[i])
	}
	return callDeclarations + "func.func @cuasync_call() {\n" + c.String() + "\nreturn\n} " + c.Location
}

type callCode struct{ mlirtext.Code }

// view returns the next bytes of the inputs or outputs as a buffer with the sizes,
// and those of the sizes that its type leaves open.
func (c *callCode) view(file string, v Value, sizes []string) (view, dynamic string) {
	bytes := c.Let("arith.constant %d : index", v.Type.Element.Size())
	var open []string
	for d, size := range sizes {
		if bytes = c.Let("arith.muli %s, %s : index", bytes, size); v.Type.Shape[d] == array.Dynamic {
			open = append(open, size)
		}
	}
	dynamic = strings.Join(open, ", ")
	raw := c.Let("func.call @cuasync_%s(%s) : (index) -> memref<?xi8>", file, bytes)
	return c.Let("memref.view %s[%s][%s] : memref<?xi8> to %s", raw, c.Let("arith.constant 0 : index"), dynamic, v.buffer()), dynamic
}

// take returns the next input. An array is a new copy, since the function may write to it.
func (c *callCode) take(v Value) string {
	var sizes []string
	for range v.Type.Shape {
		sizes = append(sizes, c.Let("func.call @cuasync_take_size() : () -> index"))
	}
	view, dynamic := c.view("take", v, sizes)
	if !v.isTensor() && !v.isMemref() {
		return c.Let("memref.load %s[] : %s", view, v.buffer())
	}
	buffer := c.Let("memref.alloc(%s) {alignment = 64} : %s", dynamic, v.buffer())
	c.Do("memref.copy %s, %s : %s to %[3]s", view, buffer, v.buffer())
	if v.isTensor() {
		return c.Let(`"bufferization.to_tensor"(%s) <{restrict, writable}> : (%s) -> %s`, buffer, v.buffer(), v.Declared)
	}
	return c.Let("memref.cast %s : %s to %s", buffer, v.buffer(), v.Declared)
}

func (c *callCode) give(v Value, value string) {
	dialect, _, _ := strings.Cut(v.Declared, "<")
	sizes := slices.Repeat([]string{""}, len(v.Type.Shape))
	for d := range sizes {
		sizes[d] = c.Let("%s.dim %s, %s : %s", dialect, value, c.Let("arith.constant %d : index", d), v.Declared)
		c.Do("func.call @cuasync_give_size(%s) : (index) -> ()", sizes[d])
	}
	view, _ := c.view("give", v, sizes)
	operands := fmt.Sprint(value, ", ", view)
	switch {
	case v.isTensor():
		c.Do("bufferization.materialize_in_destination %s in writable %s : (%s, %s) -> ()", value, view, v.Declared, v.buffer())
	case v.isMemref():
		c.Do("memref.copy %s : %s to %s", operands, v.Declared, v.buffer())
	default:
		c.Do("memref.store %s[] : %s", operands, v.buffer())
	}
}
