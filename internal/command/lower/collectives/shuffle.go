package collectives

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// enumCase returns the last word of an attribute such as #gpu<shuffle_mode xor>.
func enumCase(attribute string) string {
	return strings.TrimSuffix(attribute[strings.LastIndexAny(attribute, " <")+1:], ">")
}

// integer returns the number in an attribute such as 4 : i32, or the default.
func integer(p mlirtext.Parts, name string, otherwise int) int {
	value, _ := p.Attribute(name)
	number, _, _ := strings.Cut(value, " ")
	if n, err := strconv.Atoi(number); err == nil {
		return n
	}
	return otherwise
}

// byWords applies move to each 32 bits of a scalar, or of a vector with one dimension.
func (c Code) byWords(value, kind string, move func(word string) string) string {
	if shaped := mlirtext.ParseShaped(kind); shaped.Kind != "" {
		for i := range shaped.Count() {
			element := c.Let("vector.extract %s[%d] : %s from %s", value, i, shaped.Element, kind)
			value = c.Let("vector.insert %s, %s[%d] : %s into %s", c.byWords(element, shaped.Element, move), value, i, shaped.Element, kind)
		}
		return value
	}
	bits := mlirtext.Bits(kind)
	plain, wide := fmt.Sprint("i", bits), fmt.Sprint("i", (bits+31)&^31)
	convert := func(op, value, from, to string) string {
		if from == to {
			return value
		}
		return c.Let("%s %s : %s to %s", op, value, from, to)
	}
	reinterpret := mlirtext.CastName // signed and unsigned integers
	if mlirtext.IsFloat(kind) {
		reinterpret = "arith.bitcast"
	}
	whole, moved := convert("arith.extui", convert(reinterpret, value, kind, plain), plain, wide), c.Let("arith.constant 0 : %s", wide)
	for offset := 0; offset < bits; offset += 32 {
		shift := c.Let("arith.constant %d : %s", offset, wide)
		word := move(convert("arith.trunci", c.Let("arith.shrui %s, %s : %s", whole, shift, wide), wide, "i32"))
		moved = c.Let("arith.ori %s, %s : %s", moved, c.Let("arith.shli %s, %s : %s", convert("arith.extui", word, "i32", wide), shift, wide), wide)
	}
	return convert(reinterpret, convert("arith.trunci", moved, wide, plain), plain, kind)
}

// shuffle returns the two results of a gpu.shuffle of any type.
func (c Code) shuffle(mode, value, kind, offset, width string) []string {
	var results []string
	moved := c.byWords(value, kind, func(word string) string {
		results = c.Names(2)
		c.Do("%s, %s = gpu.shuffle %s %s, %s, %s : i32", results[0], results[1], mode, word, offset, width)
		return results[0]
	})
	return []string{moved, results[1]}
}

// rotate gives each lane the value of the one offset places on, in a ring of width lanes.
// The second result is false for the lanes outside that ring.
func (c Code) rotate(p mlirtext.Parts) []string {
	lane, width := c.lane(), c.i32(integer(p, "width", warpSize))
	source := c.Let("arith.remui %s, %s : i32", c.Let("arith.addi %s, %s : i32", lane, c.i32(integer(p, "offset", 0))), width)
	return []string{
		c.shuffle("idx", p.Operands[0], p.ResultTypes[0], source, c.lanes())[0],
		c.Let("arith.cmpi ult, %s, %s : i32", lane, width),
	}
}

// broadcast gives the active lanes the value of a named lane, or of the first of them.
func (c Code) broadcast(p mlirtext.Parts) string {
	active := c.Let(`llvm.inline_asm has_side_effects "activemask.b32 $0;", "=r" : () -> i32`)
	source := c.Let(`"llvm.intr.cttz"(%s) <{is_zero_poison = true}> : (i32) -> i32`, active)
	if len(p.Operands) > 1 {
		source = p.Operands[1]
	}
	move := func(word string) string {
		return c.Let("nvvm.shfl.sync idx %s, %s, %s, %s : i32 -> i32", active, word, source, c.i32(warpSize-1))
	}
	if p.ResultTypes[0] == "index" {
		return c.Let("arith.index_cast %s : i64 to index", c.byWords(c.Let("arith.index_cast %s : index to i64", p.Operands[0]), "i64", move))
	}
	return c.byWords(p.Operands[0], p.ResultTypes[0], move)
}
