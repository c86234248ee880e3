package fp

import "math"

// The functions here handle zeros and normal numbers in a loop with no call, and
// leave the rest to Decode and Encode.

// DecodeAll decodes the value at bit shift of each word.
func (f Format) DecodeAll(values []float64, words []uint32, shift uint) {
	smallest, overflow, magnitudes := uint64(1)<<(f.fractionBits+f.padding), f.overflow(), f.NaN()
	widen, toSign, rebias := uint(52-f.fractionBits-f.padding)&63, (64-f.Bits())&63, uint64(1023-f.bias())<<52
	values = values[:len(words)]
	for i, word := range words {
		v := uint64(word) >> (shift & 63)
		switch sign, magnitude := v<<toSign&(1<<63), v&magnitudes; {
		case smallest <= magnitude && magnitude < overflow:
			values[i] = math.Float64frombits(sign | (magnitude<<widen + rebias))
		case magnitude == 0:
			values[i] = math.Float64frombits(sign)
		default:
			values[i] = f.Decode(v)
		}
	}
}

// EncodeAll encodes each value.
func (f Format) EncodeAll(encoded []uint64, values []float64, mode Rounding) {
	encoded = encoded[:len(values)]
	if f.isF64() {
		for i, x := range values {
			encoded[i] = math.Float64bits(x)
		}
		return
	}
	drop, padding, signBit := uint(52-f.fractionBits)&63, f.padding&63, f.SignBit()
	rebias := uint64(1023-f.bias()) << 52
	smallest, largest := rebias+1<<52, rebias+(f.overflow()>>padding-1)<<drop
	addend, toEven := mode.addends(1 << drop)
	for i, x := range values {
		v := math.Float64bits(x)
		switch negative, magnitude := v>>63, v&^(1<<63); {
		case smallest <= magnitude && magnitude <= largest:
			magnitude += addend[negative] + magnitude>>drop&toEven - rebias
			encoded[i] = signBit&-negative | magnitude>>drop<<padding
		case magnitude == 0:
			encoded[i] = signBit & -negative
		default:
			encoded[i] = f.Encode(x, mode)
		}
	}
}
