// Package space lays out the addresses that a kernel sees: PTX's state spaces, the windows
// through which they appear in the generic space, and the variables in shared memory.
package space

// Space is the address space of an access.
type Space uint8

// The spaces.
const (
	Generic Space = iota
	Global
	Shared
	Cluster // shared::cluster
	Local
	Const
	Param // a kernel's
)

func (s Space) String() string {
	return [...]string{"generic", "global", "shared", "shared", "local", "constant", "parameter"}[s]
}

// Global and constant addresses are real ones. The other spaces start at zero, and
// appear in the generic space through windows that no host pointer can reach.
const (
	windowBytes  = 1 << 32
	sharedWindow = 0xC0DA_0001 * windowBytes
	localWindow  = 0xC0DA_0002 * windowBytes
	paramWindow  = 0xC0DA_0003 * windowBytes
	codeWindow   = 0xC0DA_0004 * windowBytes

	// RankShift finds the top byte of a shared::cluster address. That is zero for the thread's own
	// block, and otherwise one more than a block's rank.
	RankShift = 24
)

// MaxStackBytes is the most local memory that a thread may have.
const MaxStackBytes = 512 << 10

// Window is what cvta adds to an address of the space.
func (s Space) Window() uint64 {
	switch s {
	case Shared, Cluster:
		return sharedWindow
	case Local:
		return localWindow
	case Param:
		return paramWindow
	default:
		return 0
	}
}

// IsLocal reports whether a generic address points into local memory.
func IsLocal(generic uint64) bool { return generic-localWindow < windowBytes }

// Resolve turns a generic address into one of the space that it points into.
func Resolve(s Space, address uint64) (Space, uint64) {
	if s != Generic {
		return s, address
	}
	offset := address % windowBytes
	switch address - offset {
	case sharedWindow:
		if offset>>RankShift != 0 {
			return Cluster, offset
		}
		return Shared, offset
	case localWindow:
		return Local, offset
	case paramWindow:
		return Param, offset
	}
	return Global, address
}

// functionAlign spaces the addresses of functions, whose low bits C++ uses as flags.
const functionAlign = 16

// FunctionAddress is the value of a pointer to the module's function of an index.
func FunctionAddress(index int) uint64 { return codeWindow + uint64(index)*functionAlign }

// FunctionAt returns the index in such a pointer, if it is one to any of so many functions.
func FunctionAt(address uint64, functions int) (index int, ok bool) {
	n := (address - codeWindow) / functionAlign
	return int(n), address%functionAlign == 0 && n < uint64(functions)
}
