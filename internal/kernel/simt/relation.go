package simt

import "github.com/cuasync/cuasync/internal/kernel/ptx"

// relation is a comparison operator: one of five tests, perhaps with its operands
// swapped or its result inverted.
type relation struct {
	test             relationTest
	swapped, negated bool
}

type relationTest uint8

// Each test fails if an operand is a NaN.
const (
	testEqual relationTest = iota
	testUnequal
	testLess
	testLessOrEqual
	testOrdered
)

var (
	bitRelations      = []string{"eq", "ne"}
	signedRelations   = []string{"eq", "ne", "lt", "le", "gt", "ge"}
	unsignedRelations = []string{"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs"}
	floatRelations    = []string{"eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"}

	relations = map[string]relation{
		"eq":  {test: testEqual},
		"ne":  {test: testUnequal},
		"lt":  {test: testLess},
		"le":  {test: testLessOrEqual},
		"gt":  {test: testLess, swapped: true},
		"ge":  {test: testLessOrEqual, swapped: true},
		"lo":  {test: testLess},
		"ls":  {test: testLessOrEqual},
		"hi":  {test: testLess, swapped: true},
		"hs":  {test: testLessOrEqual, swapped: true},
		"num": {test: testOrdered},
		"equ": {test: testUnequal, negated: true},
		"neu": {test: testEqual, negated: true},
		"ltu": {test: testLessOrEqual, swapped: true, negated: true},
		"leu": {test: testLess, swapped: true, negated: true},
		"gtu": {test: testLessOrEqual, negated: true},
		"geu": {test: testLess, negated: true},
		"nan": {test: testOrdered, negated: true},
	}
)

func (d *decoder) takeRelation(t ptx.Type) relation {
	names := bitRelations
	switch {
	case t.IsFloat():
		names = floatRelations
	case t.IsSigned():
		names = signedRelations
	case t.IsUnsigned():
		names = unsignedRelations
	}
	return relations[names[d.oneOf(names...)]]
}

// compareRows returns the lanes in which a relation holds.
func compareRows[T laneNumber, W element](r relation, a, b *[warpSize]W) (m mask) {
	if r.swapped {
		a, b = b, a
	}
	switch r.test {
	case testEqual:
		for i := warpSize - 1; i >= 0; i-- {
			m += m + bitOf(T(a[i]) == T(b[i]))
		}
	case testUnequal:
		for i := warpSize - 1; i >= 0; i-- {
			m += m + (bitOf(T(a[i]) < T(b[i])) | bitOf(T(a[i]) > T(b[i])))
		}
	case testLess:
		for i := warpSize - 1; i >= 0; i-- {
			m += m + bitOf(T(a[i]) < T(b[i]))
		}
	case testLessOrEqual:
		for i := warpSize - 1; i >= 0; i-- {
			m += m + bitOf(T(a[i]) <= T(b[i]))
		}
	case testOrdered:
		for i := warpSize - 1; i >= 0; i-- {
			m += m + (bitOf(T(a[i]) <= T(b[i])) | bitOf(T(a[i]) > T(b[i])))
		}
	}
	return m ^ -bitOf(r.negated)
}
