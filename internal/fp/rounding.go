package fp

import "math"

// Rounding is a rounding mode.
type Rounding uint8

// The modes, with their names in PTX.
const (
	NearestEven Rounding = iota // rn
	TowardZero                  // rz
	Down                        // rm
	Up                          // rp
	NearestAway                 // rna
)

// increments reports whether a truncated magnitude must grow by one unit. rest
// is what was cut off, in units of 2**-64 of that unit.
func (r Rounding) increments(negative, odd bool, rest uint64) bool {
	const half = 1 << 63
	switch r {
	case NearestEven:
		return rest > half || rest == half && odd
	case NearestAway:
		return rest >= half
	case Down:
		return rest != 0 && negative
	case Up:
		return rest != 0 && !negative
	}
	return false
}

// Integral rounds x to a whole number.
func (r Rounding) Integral(x float64) float64 {
	switch r {
	case NearestEven:
		return math.RoundToEven(x)
	case NearestAway:
		return math.Round(x)
	case Down:
		return math.Floor(x)
	case Up:
		return math.Ceil(x)
	}
	return math.Trunc(x)
}
