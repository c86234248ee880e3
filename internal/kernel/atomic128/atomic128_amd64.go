package atomic128

// Load reads a value whole. Intel and AMD promise that an aligned vector move is atomic
// on every processor with AVX.
//
//go:noescape
func Load(p *Value) Value

// Store writes a value whole.
//
//go:noescape
func Store(p *Value, value Value)

// CompareAndSwap stores a value if the present one is expected, and returns the present one.
//
//go:noescape
func CompareAndSwap(p *Value, expected, value Value) Value
