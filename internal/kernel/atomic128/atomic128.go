// Package atomic128 has the atomic operations on 16 aligned bytes that Go lacks.
package atomic128

// Value is 16 bytes, the low half first.
type Value [2]uint64

// Swap stores a value, and returns the one before it.
func Swap(p *Value, value Value) Value {
	for {
		if old := Load(p); CompareAndSwap(p, old, value) == old {
			return old
		}
	}
}
