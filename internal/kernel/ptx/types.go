package ptx

// Type is a fundamental type, or a format that only instructions name. The zero
// value is no type.
type Type uint8

// The types.
const (
	Pred Type = iota + 1
	B8
	B16
	B32
	B64
	B128
	U8
	U16
	U32
	U64
	S8
	S16
	S32
	S64
	F16
	F16x2
	BF16
	BF16x2
	TF32
	F32
	F64
	U16x2
	S16x2
	E4M3x2
	E5M2x2
)

var types = [...]struct {
	name string
	size int
}{
	Pred: {"pred", 1},
	B8:   {"b8", 1}, B16: {"b16", 2}, B32: {"b32", 4}, B64: {"b64", 8}, B128: {"b128", 16},
	U8: {"u8", 1}, U16: {"u16", 2}, U32: {"u32", 4}, U64: {"u64", 8},
	S8: {"s8", 1}, S16: {"s16", 2}, S32: {"s32", 4}, S64: {"s64", 8},
	F16: {"f16", 2}, F16x2: {"f16x2", 4}, BF16: {"bf16", 2}, BF16x2: {"bf16x2", 4},
	TF32: {"tf32", 4}, F32: {"f32", 4}, F64: {"f64", 8},
	U16x2: {"u16x2", 4}, S16x2: {"s16x2", 4}, E4M3x2: {"e4m3x2", 2}, E5M2x2: {"e5m2x2", 2},
}

var typesByName = func() map[string]Type {
	byName := make(map[string]Type, len(types))
	for t := Pred; int(t) < len(types); t++ {
		byName[t.String()] = t
	}
	return byName
}()

// TypeNamed returns the type that a modifier such as "f32" names, or zero.
func TypeNamed(name string) Type { return typesByName[name] }

func (t Type) String() string { return types[t].name }

// Size is the type's size in bytes. A predicate counts as one.
func (t Type) Size() int { return types[t].size }

// IsBits reports whether t is one of b8 to b128.
func (t Type) IsBits() bool { return B8 <= t && t <= B128 }

// IsUnsigned reports whether t is one of u8 to u64.
func (t Type) IsUnsigned() bool { return U8 <= t && t <= U64 }

// IsSigned reports whether t is one of s8 to s64.
func (t Type) IsSigned() bool { return S8 <= t && t <= S64 }

// IsFloat reports whether t is a floating-point type of 16 bits or more, or a
// pair of them.
func (t Type) IsFloat() bool { return F16 <= t && t <= F64 }

// Space is a state space. The zero value is the generic address space.
type Space uint8

// The state spaces.
const (
	Generic Space = iota
	Reg
	Const
	Global
	Local
	Param
	Shared
)

var spaceNames = [...]string{"generic", "reg", "const", "global", "local", "param", "shared"}

func (s Space) String() string { return spaceNames[s] }
