package buffers

import (
	"slices"
	"strings"

	"github.com/cuasync/cuasync/internal/command/mlirtext"
)

// Owner knows which memory of a program is the command's to manage.
type Owner struct {
	// What the source allocates and declares itself. A pass that rebuilds an
	// operation keeps its location, but not its attributes.
	written map[mlirtext.Location]bool
	globals map[string]bool
	merges  map[mlirtext.Location]bool // see tensorMerges
	// fresh holds the functions that return tensors and no memrefs, and those that
	// [Owner.Adopt] adds. Each of their results is a buffer that belongs to the caller.
	fresh map[string]bool
	// mixed holds the functions that return dense tensors beside memrefs or sparse tensors.
	mixed map[string]bool
	// tensorInputs says, for each function, which of its arguments were tensors.
	tensorInputs map[string][]bool
}

// Survey takes note of a module that has not been bufferized.
func Survey(m *mlirtext.Module) *Owner {
	o := &Owner{
		written: map[mlirtext.Location]bool{}, globals: map[string]bool{}, merges: tensorMerges(m),
		fresh: map[string]bool{}, mixed: map[string]bool{}, tensorInputs: map[string][]bool{},
	}
	for op := range m.Ops("memref.alloc", "memref.global", "func.func", "async.func") {
		switch op.Name {
		case "memref.alloc":
			o.written[op.Location()] = true
		case "memref.global":
			o.globals[op.Symbol()] = true
		default:
			inputs, results := op.Signature()
			for _, input := range inputs {
				o.tensorInputs[op.Symbol()] = append(o.tensorInputs[op.Symbol()], isDenseTensor(input))
			}
			dense, others := slices.ContainsFunc(results, isDenseTensor), slices.ContainsFunc(results, func(result string) bool {
				return strings.Contains(result, "memref<") || isSparseTensor(result)
			})
			o.fresh[op.Symbol()], o.mixed[op.Symbol()] = dense && !others, dense && others
		}
	}
	return o
}

func isTensor(kind string) bool { return strings.HasPrefix(kind, "tensor<") }

func isDenseTensor(kind string) bool { return isTensor(kind) && !strings.Contains(kind, "#sparse") }

// allocates reports whether op is an allocation that the source does not hold.
func (o *Owner) allocates(op *mlirtext.Op) bool {
	return op.Is("memref.alloc") && !o.written[op.Location()]
}

// receives reports whether op is a call whose results belong to the caller.
func (o *Owner) receives(op *mlirtext.Op) bool { return op.Is("func.call") && o.fresh[op.Callee()] }

// obtains reports whether op gives its function a buffer of ours, in either way.
func (o *Owner) obtains(op *mlirtext.Op) bool { return o.allocates(op) || o.receives(op) }

// HasWork reports whether the module has a buffer to free, or a result to hand over.
func (o *Owner) HasWork(m *mlirtext.Module) bool {
	return m.Find(func(op *mlirtext.Op) bool {
		return o.allocates(op) || op.Is("func.func") && o.fresh[op.Symbol()]
	}) != nil
}

// allocateLike returns a new buffer with the shape of a tensor or a memref.
func allocateLike(c *mlirtext.Code, value string, kind mlirtext.Shaped, attributes string) string {
	var sizes []string
	for d, size := range kind.Sizes {
		if size == "?" {
			sizes = append(sizes, c.Let("%s.dim %s, %s : %s", kind.Kind, value, c.Index(d), kind))
		}
	}
	return c.Let("memref.alloc(%s) {alignment = 64%s} : %s", strings.Join(sizes, ", "), attributes, kind.Buffer())
}
