package sparse

import (
	"cmp"
	"math/cmplx"
	"slices"

	"github.com/cuasync/cuasync/internal/driver"
)

// Use is what an operation does with an array.
type Use uint8

// The uses, which may be combined.
const (
	Reads Use = 1 << iota
	Writes
)

// Memory returns the bytes of an array that is not empty, or says why it may not be used.
type Memory func(Array, Use) ([]byte, error)

// Run computes an operation that has passed [Operation.Check]. Floats are summed
// in [Type.Widened] of the compute type, and rounded once.
func (o *Operation) Run(memory Memory) error {
	switch compute := o.Compute.Widened(); {
	case compute == F32:
		return run(o, memory, realArithmetic[float32](F32))
	case compute == F64:
		return run(o, memory, realArithmetic[float64](F64))
	case compute == ComplexF32:
		return run(o, memory, complexArithmetic[complex64](ComplexF32))
	case compute.class()&isComplex != 0:
		return run(o, memory, complexArithmetic[complex128](ComplexF64))
	default:
		return run(o, memory, realArithmetic[int32](I32))
	}
}

// finder finds arrays until one fails.
type finder[T number] struct {
	arithmetic[T]
	memory Memory
	err    error
}

func (f *finder[T]) array(a Array, use Use) (memory []byte) {
	switch {
	case f.err != nil || a.Bytes == 0:
	case uint64(a.Address)%a.Alignment != 0:
		f.err = driver.ErrMisalignedAddress.Errorf("%v at %#x are not aligned to %d bytes", a, a.Address, a.Alignment)
	default:
		memory, f.err = f.memory(a, use)
	}
	return memory
}

func (f *finder[T]) operand(name string, m *Matrix, mode Mode, indexUse, valueUse Use) *operand[T] {
	major, minor, values := m.Arrays(name)
	x := &operand[T]{Matrix: m, mode: mode, major: indices{major, f.array(major, indexUse)}, minor: indices{minor, f.array(minor, indexUse)}}
	x.memory = f.array(values, valueUse)
	x.values = f.decode(x.memory, m.Type)
	if mode == Conjugated && m.Type.class()&isComplex != 0 {
		x.values = slices.Clone(x.values)
		for i, z := range x.values {
			x.values[i] = f.narrow(cmplx.Conj(f.widen(z)))
		}
	}
	return x
}

// scratch takes a buffer that the program may have left out.
func (f *finder[T]) scratch(part string, p driver.Ptr) []byte {
	if p == 0 {
		return make([]byte, WorkspaceBytes)
	}
	return f.array(Array{"the operation", part, p, WorkspaceBytes, 8}, Writes)
}

func run[T number](o *Operation, memory Memory, numbers arithmetic[T]) error {
	f := &finder[T]{arithmetic: numbers, memory: memory}
	if o.Kind == Prune {
		_, _, values := o.A.Arrays("A")
		if elements := f.array(values, Reads|Writes); f.err == nil {
			newGroups(o, elements).prune()
		}
		return f.err
	}
	workspace := f.scratch("workspace bytes", o.Workspace)
	f.scratch("compressed bytes", o.Compressed)
	f.scratch("compression buffer's bytes", o.CompressionSpace)
	a, b := f.operand("A", &o.A, o.ModeA, Reads, Reads), f.operand("B", &o.B, o.ModeB, Reads, Reads)
	var c *operand[T]
	switch o.Kind {
	case CountSpGEMM:
	case SpGEMM:
		c = f.operand("C", &o.C, Plain, Writes, Writes)
	default:
		c = f.operand("C", &o.C, Plain, Reads, Reads|Writes)
	}
	err := f.err
	if err != nil {
		return err
	}
	switch o.Kind {
	case CountSpGEMM:
		return countProduct(a, b, &view[int64](workspace)[0])
	case SpGEMM:
		err = multiplySparse(a, b, c)
	case SDDMM:
		err = sample(a, b, c)
	case StructuredSpMM:
		err = cmp.Or(newGroups(o, a.memory).check(), multiply(a, b, c))
		saturate(numbers, c)
	default:
		err = multiply(a, b, c)
	}
	numbers.encode(c.memory, c.Type, c.values)
	return err
}

// multiply adds a sparse matrix times a dense one to a dense one.
func multiply[T number](a, b, c *operand[T]) error {
	factors, sums, n := b.byRows(b.mode != Plain), c.values, int(c.Columns)
	if n == 1 {
		return a.visit(func(rows, columns []int, values []T) { addProducts(sums, rows, columns, values, factors) })
	}
	return a.visit(func(rows, columns []int, values []T) {
		for e, x := range values {
			addMultiple(sums[rows[e]*n:][:n], x, factors[columns[e]*n:][:n])
		}
	})
}

// addProducts keeps a sum in a register for as long as the row stays the same.
func addProducts[T number](sums []T, rows, columns []int, values, factors []T) {
	columns, values = columns[:len(rows)], values[:len(rows)]
	for e := 0; e < len(rows); {
		row := rows[e]
		sum := sums[row]
		for ; e < len(rows) && rows[e] == row; e++ {
			sum += values[e] * factors[columns[e]]
		}
		sums[row] = sum
	}
}

func addMultiple[T number](sums []T, x T, factors []T) {
	for ; len(sums) >= 4 && len(factors) >= 4; sums, factors = sums[4:], factors[4:] {
		sums[0] += x * factors[0]
		sums[1] += x * factors[1]
		sums[2] += x * factors[2]
		sums[3] += x * factors[3]
	}
	for j, y := range factors {
		sums[j] += x * y
	}
}

// sample adds the product of two dense matrices to the entries of a sparse one.
func sample[T number](a, b, c *operand[T]) error {
	_, k := a.Shape(a.mode)
	left, right := a.byRows(a.mode != Plain), b.byRows(b.mode == Plain)
	return c.visit(func(rows, columns []int, values []T) {
		for e := range values {
			var sum T
			column := right[columns[e]*int(k):][:k]
			for i, x := range left[rows[e]*int(k):][:k] {
				sum += x * column[i]
			}
			values[e] += sum
		}
	})
}
