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

// addends says how to round a magnitude to a multiple of unit: add the addend for
// its sign (positive first), add the multiple's last bit if toEven is 1, and truncate.
func (r Rounding) addends(unit uint64) (addend [2]uint64, toEven uint64) {
	switch r {
	case NearestEven:
		return [2]uint64{unit/2 - 1, unit/2 - 1}, 1
	case NearestAway:
		return [2]uint64{unit / 2, unit / 2}, 0
	case Down:
		return [2]uint64{0, unit - 1}, 0
	case Up:
		return [2]uint64{unit - 1, 0}, 0
	}
	return addend, 0
}

// increments reports whether a truncated magnitude must grow by one unit. rest
// is what was cut off, in units of 2**-64 of that unit.
func (r Rounding) increments(negative bool, kept, rest uint64) bool {
	const unit = 1 << 63
	addend, toEven := r.addends(unit)
	if negative {
		addend[0] = addend[1]
	}
	return (rest>>1|rest&1)+addend[0]+kept&toEven >= unit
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
