package sparse

import (
	"cmp"
	"math"

	"github.com/cuasync/cuasync/internal/driver"
)

// Kind says what an operation computes. A and B stand for the operands after their
// transposition.
type Kind int32

// The operations. MLIR fixes the factors alpha and beta at 1.
const (
	SpMV           Kind = iota // C += A·B, with A sparse and B and C vectors
	SpMM                       // C += A·B, with A sparse
	SDDMM                      // C += A·B, at the entries of a sparse C
	StructuredSpMM             // C += A·B, with A 2:4
	Prune                      // makes A 2:4, by zeroing the smallest elements
	SpGEMM                     // C = A·B, all sparse; C is CSR, and has the right number of entries
	CountSpGEMM                // stores that number in the workspace, as an int64
)

var kindNames = [...]string{"SpMV", "SpMM", "SDDMM", "2:4 SpMM", "2:4 pruning", "SpGEMM", "SpGEMM"}

func (k Kind) String() string { return kindNames[k] }

// Mode is a cusparseOperation_t.
type Mode int32

// The ways of taking an operand.
const (
	Plain Mode = iota
	Transposed
	Conjugated // and transposed
)

// Operation is one piece of work for a stream. It holds no Go pointer, so the
// emulated libcuda.so.1 takes it as it is.
type Operation struct {
	Kind         Kind
	ModeA, ModeB Mode
	Compute      Type
	A, B, C      Matrix
	// Workspace is the program's scratch memory. Only cuSPARSELt has the other two.
	Workspace, Compressed, CompressionSpace driver.Ptr
}

// WorkspaceBytes is the size of each scratch buffer on the emulator. Operations write
// all of it, so that one which is freed or shared is reported.
const WorkspaceBytes = 16

// Emulator is a [driver.Context] that can compute on the host: the emulator, or the
// NVIDIA back end if its libcuda.so.1 is the emulated one.
type Emulator interface {
	EmulatesSparse() bool
	// RunSparse queues an operation, and retains nothing of it.
	RunSparse(*Operation, driver.Stream) error
}

// Check returns an error if the operands do not fit together. It reads no memory.
func (o *Operation) Check() error {
	refuse := driver.ErrInvalidValue.Errorf
	if o.Kind < SpMV || o.Kind > CountSpGEMM {
		return refuse("there is no sparse operation %d", int32(o.Kind))
	}
	if err := cmp.Or(o.A.Check(), o.B.Check(), o.C.Check()); err != nil {
		return err
	}
	m, k := o.A.Shape(o.ModeA)
	rowsB, n := o.B.Shape(o.ModeB)
	rowsC, columnsC := o.C.Shape(Plain)
	switch compute := o.Compute.class(); {
	case min(o.ModeA, o.ModeB) < Plain || max(o.ModeA, o.ModeB) > Conjugated:
		return refuse("the transposition modes are %d and %d, but each must be 0, 1 or 2", o.ModeA, o.ModeB)
	case !o.formatsFit():
		return refuse("it cannot multiply a %v by a %v into a %v", o.A.Format, o.B.Format, o.C.Format)
	case k != rowsB || m != rowsC || n != columnsC:
		return refuse("the shapes do not agree: after transposition A is %d x %d and B is %d x %d, and C is %d x %d", m, k, rowsB, n, rowsC, columnsC)
	case !o.Compute.known():
		return refuse("%d is not a compute type that MLIR passes", int32(o.Compute))
	case (o.A.Type.class()|o.B.Type.class())&^compute != 0 || o.C.Type.class() != compute:
		return refuse("it cannot multiply %v by %v into %v with the compute type %v", o.A.Type, o.B.Type, o.C.Type, o.Compute)
	case o.A.Format == Structured && (k%4 != 0 || o.A.Type.class()&isComplex != 0):
		return refuse("a 2:4 matrix must be real and have a multiple of 4 columns, but A is %d x %d of %v", m, k, o.A.Type)
	case o.Kind >= SpGEMM && max(m, k, n) > math.MaxInt32:
		return refuse("a side of %d is more than the %d that SpGEMM allows", max(m, k, n), math.MaxInt32)
	case o.Kind >= SpGEMM && n-1 > o.C.MinorType.max():
		return refuse("indices of %d bytes cannot name the %d columns of C", o.C.MinorType.Bytes(), n)
	}
	return nil
}

func (o *Operation) formatsFit() bool {
	a, b, c := o.A.Format, o.B.Format, o.C.Format
	switch o.Kind {
	case SpMV:
		return a.indexed() && b == Vector && c == Vector
	case SpMM:
		return a.indexed() && b == Dense && c == Dense
	case SDDMM:
		return a == Dense && b == Dense && c.indexed()
	case StructuredSpMM, Prune:
		return a == Structured && b == Dense && c == Dense
	default:
		return a.indexed() && b.indexed() && c == CSR
	}
}
