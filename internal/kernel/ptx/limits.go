package ptx

// Limits on input. Each is far above what compilers emit, and input beyond one
// is refused before it costs time or memory.
const (
	// MaxTextBytes bounds a module's text, also when it is decompressed.
	MaxTextBytes = 256 << 20
	// MaxNesting bounds the depth of blocks, initializers and expressions.
	MaxNesting = 128
	// MaxRegisters bounds the registers that one function uses.
	MaxRegisters = 1 << 20
	// MaxOperands bounds the operands of an instruction, and the elements of one.
	MaxOperands = 1 << 13
	// MaxItems bounds the sum of a module's instructions, operands and variables.
	MaxItems = 1 << 25
	// MaxVariableBytes bounds a variable's size and alignment.
	MaxVariableBytes = 1 << 40
	// MaxInitializedBytes bounds the sum of a module's initializers, each
	// counted up to its last element.
	MaxInitializedBytes = 256 << 20
)
