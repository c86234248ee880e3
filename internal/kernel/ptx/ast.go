// Package ptx parses PTX and unpacks the images that hold it.
//
// The parser resolves every name, so a [Module] has no scopes: a body is a flat
// list of instructions whose operands point at registers, variables, functions
// and other instructions. It checks syntax and declarations, but knows no
// instruction's meaning. A parsed module is never modified, and goroutines may
// share it.
package ptx

// Module is one parsed PTX text.
type Module struct {
	Version     int // 10*major + minor: 87 for ".version 8.7"
	SM          int // 90 for ".target sm_90a"
	Target      string
	AddressSize int // 32 or 64

	// Variables and Functions hold one entry for each name, in the order of first
	// declaration. Uses of an alias refer to the function that it stands for.
	Variables []*Variable
	Functions []*Function

	// Files maps the numbers of ".file" directives to paths.
	Files map[int32]string
	// Callers holds the places of inlined calls.
	Callers []Location
}

// Pos is a place in the PTX text. Both numbers start at 1; columns count bytes.
type Pos struct{ Line, Column int32 }

// Location is a place in the source that the PTX was compiled from. Line is zero
// where the PTX does not say.
type Location struct {
	File, Line int32
	// Caller, unless it is zero, says where the code was inlined: Module.Callers[Caller-1]
	// is the outermost call.
	Caller int32
}

// Linkage is a declaration's linking directive.
type Linkage uint8

// The linkages. A name that is declared extern and also defined has its
// definition's linkage, so Extern means "not defined in this module".
const (
	Internal Linkage = iota
	Visible
	Extern
	Weak
	Common
)

// Function is a kernel or a device function.
type Function struct {
	Name     string
	Pos      Pos
	Index    int // in Module.Functions
	Linkage  Linkage
	Kernel   bool // .entry rather than .func
	Defined  bool // has a body
	NoReturn bool
	Params   []*Variable // in the Param or Reg space
	Results  []*Variable
	Tuning   Tuning

	// Registers holds the register parameters and the registers that the body
	// uses. One that is declared and never used has no entry.
	Registers []Register
	// Variables holds the body's local, shared, param, const and global
	// variables. Those of different scopes are distinct even if they share a name.
	Variables []*Variable
	Body      []Instruction
}

// Tuning holds the directives that restrict how a kernel is launched. An absent
// one is all zero, and an omitted dimension of a present one is 1.
type Tuning struct {
	MaxThreads      [3]uint32 // .maxntid
	RequiredThreads [3]uint32 // .reqntid
	RequiredCluster [3]uint32 // .reqnctapercluster
	MaxClusterRank  uint32    // .maxclusterrank
	MaxRegisters    uint32    // .maxnreg
	ExplicitCluster bool      // .explicitcluster
}

// Register is a scalar register. Each element of a vector register is one.
type Register struct {
	Name string
	Type Type
}

// Variable is a parameter, or a variable in an addressable state space.
type Variable struct {
	Name    string
	Pos     Pos
	Linkage Linkage
	Space   Space
	Type    Type // of one scalar element
	Managed bool
	Array   bool // it is declared with brackets
	// Unsized marks an array declared with "[]" and no initializer, such as
	// dynamic shared memory. Its Size is zero.
	Unsized bool
	Size    uint64 // in bytes
	Align   uint64 // as declared, or else the natural alignment
	// Register is the index in Function.Registers of a parameter in the Reg
	// space. The elements of a vector parameter follow one another.
	Register int32

	// Init holds the first bytes of the initial value; the rest are zero.
	// Relocations are to be written over them.
	Init        []byte
	Relocations []Relocation
}

// Relocation is an address in an initializer. The loader stores the low Size
// bytes of (address + Addend) >> Shift at Offset.
type Relocation struct {
	Offset   uint64
	Size     uint8
	Shift    uint8
	Generic  bool      // the generic address, not the one in the variable's space
	Variable *Variable // either this
	Function *Function // or this
	Addend   int64
}

// Instruction is one statement of a body.
type Instruction struct {
	// Opcode is the text up to the first dot, and Modifiers are the parts after
	// it, in order and without dots: "ld" and {"shared::cta", "v2", "f32"}.
	// Instructions that are spelled alike share one Modifiers slice.
	Opcode    string
	Modifiers []string
	Operands  []Operand

	Guard        int32 // index in Function.Registers of the predicate, or NoGuard
	GuardNegated bool

	Pos    Pos
	Source Location // from the last ".loc"
}

// NoGuard is the Guard of an instruction that always runs.
const NoGuard = -1

// OperandKind says which fields of an [Operand] are set.
type OperandKind uint8

// The kinds of operand.
const (
	// RegisterOperand: Index is in Function.Registers. Not is set for "!p" and
	// Minus for "-r". Name is a video instruction's selector ("b0", "h10") or empty.
	RegisterOperand OperandKind = iota + 1
	// SpecialOperand: Name is a special register, such as "%tid.x". Any
	// undeclared name that starts with % is passed on as one.
	SpecialOperand
	// IntegerOperand: Value is a constant expression's value, in two's complement.
	IntegerOperand
	// Float32Operand: Value holds the bits of a 0fXXXXXXXX literal.
	Float32Operand
	// Float64Operand: Value holds the bits of any other floating-point constant.
	Float64Operand
	// VariableOperand: the address of Variable, plus Value bytes.
	VariableOperand
	// FunctionOperand: Index is in Module.Functions.
	FunctionOperand
	// LabelOperand: Index is in Function.Body, and may equal its length.
	LabelOperand
	// AddressOperand is "[base+offset]". Elements[0] is a register, a variable or
	// an integer, and Value is the signed offset. In "[map, {x, y}]" further
	// elements follow.
	AddressOperand
	// VectorOperand is "{a, b}" or a vector register: see Elements.
	VectorOperand
	// ListOperand is a call's "(a, b)": see Elements.
	ListOperand
	// PairOperand is "a|b": see Elements.
	PairOperand
	// SinkOperand is "_".
	SinkOperand
	// TargetsOperand names a ".branchtargets" or ".calltargets" list: Elements
	// are labels or functions.
	TargetsOperand
	// PrototypeOperand names a ".callprototype". Elements are two lists of
	// variables: the results, then the parameters.
	PrototypeOperand
)

// Operand is an instruction's operand, with its names resolved. Name is set for
// variables, functions and labels too.
type Operand struct {
	Kind     OperandKind
	Not      bool
	Minus    bool
	Index    int32
	Value    uint64
	Name     string
	Variable *Variable
	Elements []Operand
}
