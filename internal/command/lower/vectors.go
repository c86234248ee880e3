package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// rewriteVectors replaces the vector operations that MLIR lowers only in another form.
func (j *Job) rewriteVectors() error {
	return j.rewrite("mixed-precision contractions are extended, and loads and stores of several dimensions become transfers", func(e *mlirtext.Editor) {
		for op := range e.Ops("vector.") {
			if op.Is("vector.contract") {
				widenContraction(e, op)
			} else if op.Is("vector.load", "vector.store", "vector.maskedload", "vector.maskedstore") {
				useTransfer(e, op)
			}
		}
	})
}

// widenContraction extends the operands to the type of the result, as the operation defines.
func widenContraction(e *mlirtext.Editor, op *mlirtext.Op) {
	c, p := e.Code("widened", op), op.Parts()
	element := mlirtext.ParseShaped(p.ResultTypes[0]).Element
	for i, kind := range p.OperandTypes[:2] {
		operand := mlirtext.ParseShaped(kind)
		if operand.Element == element {
			return // both have one element type
		}
		conversion := conversion(operand.Element, element)
		operand.Element = element
		p.Operands[i], p.OperandTypes[i] = c.Let("arith.%s %s : %s to %s", conversion, p.Operands[i], kind, operand), operand.String()
	}
	if e.Set(op, p.String()); op.Parent.Is("vector.mask") {
		op = op.Parent
	}
	e.Before(op, c.String())
}

// conversion names the arith operation between two scalar types. Integers are signed.
func conversion(from, to string) string {
	narrows := mlirtext.Bits(from) > mlirtext.Bits(to)
	switch {
	case mlirtext.IsFloat(from) && narrows:
		return "truncf"
	case mlirtext.IsFloat(from):
		return "extf"
	case mlirtext.IsFloat(to):
		return "sitofp"
	case narrows:
		return "trunci"
	}
	return "extsi"
}

// useTransfer turns a load or a store of a vector with several dimensions into a transfer.
func useTransfer(e *mlirtext.Editor, op *mlirtext.Op) {
	c, p := e.Code("transfer", op), op.Parts()
	base := slices.IndexFunc(p.OperandTypes, func(kind string) bool { return strings.HasPrefix(kind, "memref<") })
	memref := mlirtext.ParseShaped(p.OperandTypes[base])
	data := len(p.Operands) - 1 // what a masked operation stores, or gives where the mask is false
	if op.Is("vector.store") {
		data = 0
	}
	vector := mlirtext.ParseShaped(append(p.ResultTypes, p.OperandTypes[data])[0])
	if len(vector.Sizes) < 2 || len(vector.Sizes) > len(memref.Sizes) || memref.Element != vector.Element {
		return
	}
	place := fmt.Sprintf("%s[%s]", p.Operands[base], strings.Join(p.Operands[base+1:][:len(memref.Sizes)], ", "))
	masked, rest := strings.HasPrefix(op.Name, "vector.masked"), " {in_bounds = [true"+strings.Repeat(", true", len(vector.Sizes)-1)+"]}"
	if masked {
		rest = ", " + p.Operands[data-1] + rest
	}
	if len(p.Results) == 0 {
		c.Do("vector.transfer_write %s, %s%s : %s, %s", p.Operands[data], place, rest, vector, memref)
	} else {
		value := c.Let("vector.transfer_read %s, %s%s : %s, %s", place, c.Let("ub.poison : %s", vector.Element), rest, memref, vector)
		if masked {
			value = c.Let("arith.select %s, %s, %s : %s, %s", p.Operands[data-1], value, p.Operands[data], p.OperandTypes[data-1], vector)
		}
		c.Alias(p.Results[0], value, vector.String())
	}
	e.Set(op, c.String())
}
