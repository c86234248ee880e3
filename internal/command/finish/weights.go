package finish

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// mlir-translate prints each number of a global as text, and opt parses it again, which
// takes seconds for a model's weights. They do the same with a string ten times faster.

// smallGlobalBytes is the size up to which a global keeps its type, for LLVM to fold its loads.
const smallGlobalBytes = 64 << 10

// packWeights turns each large global of numbers into a string of the same bytes.
func packWeights(e *mlirtext.Editor) {
	for op := range e.Ops("llvm.mlir.global") {
		p := op.Parts()
		value, _ := p.Attribute("value")
		literal, kind, _ := strings.Cut(value, " : ")
		shaped, digits := mlirtext.ParseShaped(kind), hexadecimal(e.Module, literal)
		bits := mlirtext.Bits(shaped.Element)
		if shaped.Kind != "tensor" || !slices.Contains([]int{8, 16, 32, 64}, bits) ||
			len(digits)/2 <= smallGlobalBytes || 4*len(digits) != bits*shaped.Count() {
			continue
		}
		escaped := make([]byte, 0, len(digits)/2*3)
		for i := 0; i+1 < len(digits); i += 2 {
			escaped = append(escaped, '\\', digits[i], digits[i+1])
		}
		array, _ := p.Attribute("global_type")
		packed := fmt.Sprintf("global_type = !llvm.array<%d x i8>", len(digits)/2)
		if _, aligned := p.Attribute("alignment"); !aligned {
			packed += ", alignment = 64 : i64"
		}
		head := strings.Replace(op.Head, "global_type = "+array, packed, 1)
		e.Set(op, strings.Replace(head, "value = "+value, `value = "`+string(escaped)+`"`, 1)+op.Body()+op.Tail)
	}
}

// hexadecimal returns the digits of a literal that is printed as its bytes, or "".
func hexadecimal(m *mlirtext.Module, literal string) string {
	if digits, ok := strings.CutPrefix(literal, `dense<"0x`); ok {
		return strings.TrimSuffix(digits, `">`)
	}
	if name, ok := strings.CutPrefix(literal, "dense_resource<"); ok {
		return m.Resource(strings.TrimSuffix(name, ">"))
	}
	return ""
}
