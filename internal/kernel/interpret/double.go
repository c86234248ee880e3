package interpret

import (
	"math"
	"unsafe"

	"github.com/cuasync/cuasync/internal/kernel/ir"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// A floating-point operation with no loop of its own reads its arguments as float64s,
// which hold every format exactly, and leaves rounding to package fp.

type doubles = [warpSize]float64

// loadFloats reads value number element of each lane of argument i.
func loadFloats(values *doubles, op *ir.Op, registers unsafe.Pointer, i int, element uint) {
	format, _ := ir.FormatOf(op.From)
	switch op.From {
	case ptx.F64:
		*values = *arg[float64](op, registers, i)
	case ptx.F32:
		convertRows(values, arg[float32](op, registers, i))
	default:
		format.DecodeAll(values[:], arg[uint32](op, registers, i)[:], element*format.Bits())
	}
	if op.Flushes(op.From) {
		flushBelow(values, format.SmallestNormal())
	}
}

func flushBelow(values *doubles, limit float64) {
	for i, x := range values {
		if math.Abs(x) < limit {
			values[i] = math.Copysign(0, x)
		}
	}
}

// encode may clamp before it rounds, since the bounds are values of the format.
func encode(encoded *[warpSize]uint64, values *doubles, k ir.Kind) {
	format, _ := ir.FormatOf(k.Type)
	if k.Clamp != 0 {
		clamp(values, k.Clamp, format.Max())
	}
	if k.Flush == ir.FlushExact {
		flushBelow(values, format.SmallestNormal())
	}
	format.EncodeAll(encoded[:], values[:], k.Mode)
	if k.Flush == ir.FlushRounded && k.Flushes(k.Type) {
		for i, v := range encoded {
			encoded[i] = format.Flush(v)
		}
	}
}

func clamp(values *doubles, limits ir.Clamp, largest float64) {
	high, ofNaN := math.Inf(1), math.NaN()
	if limits&ir.Saturate != 0 {
		high, ofNaN = 1, 0
	} else if limits&ir.Finite != 0 {
		high = largest
	}
	low := -high
	if limits&(ir.Saturate|ir.NonNegative) != 0 {
		low = 0
	}
	for i, x := range values {
		switch {
		case x <= low:
			values[i] = low
		case x > high:
			values[i] = high
		case math.IsNaN(x):
			values[i] = ofNaN
		}
	}
}

// inDoubles applies f, or else the operation's own function, to each value in a register.
func inDoubles(k ir.Kind, common func(a, b, c float64) float64) Func {
	format, count := ir.FormatOf(k.Type)
	_, sourceCount := ir.FormatOf(k.From)
	return func(op *ir.Op, registers, result unsafe.Pointer, m ir.Mask) {
		var x [3]doubles
		var encoded [2][warpSize]uint64
		f := common
		if k.Code == ir.FloatLanes {
			f = op.FloatFunc
		}
		for e := range count {
			if sourceCount < count {
				loadFloats(&x[0], op, registers, int(e), 0)
			} else {
				for i := range int(op.N) {
					loadFloats(&x[i], op, registers, i, e)
				}
			}
			if f != nil {
				for i := range m.Lanes() {
					x[0][i] = f(x[0][i], x[1][i], x[2][i])
				}
			}
			encode(&encoded[e], &x[0], k)
		}
		if count == 2 {
			shift := format.Bits() & 63
			for i := range warpSize {
				encoded[0][i] |= encoded[1][i] << shift
			}
		}
		storeIntegers(result, &encoded[0], k.Type)
	}
}

func compareFloats(op *ir.Op, registers, result unsafe.Pointer, _ ir.Mask) {
	var a, b doubles
	loadFloats(&a, op, registers, 0, 0)
	loadFloats(&b, op, registers, 1, 0)
	*(*ir.Mask)(result) = compareRows[float64](op.Relation, &a, &b)
}

func integerToFloat(op *ir.Op, registers, result unsafe.Pointer, m ir.Mask) {
	var values [warpSize]uint64
	loadIntegers(&values, unsafe.Add(registers, op.Args[0]), op.From)
	format, _ := ir.FormatOf(op.Type)
	for i := range m.Lanes() {
		a := values[i]
		negative := op.From.IsSigned() && int64(a) < 0
		if op.Clamp&ir.Saturate != 0 { // only 0 and 1 are in range
			negative, a = false, uint64(bitOf(!negative && a != 0))
		} else if negative {
			a = -a
		}
		values[i] = format.FromInteger(negative, a, op.Mode)
	}
	storeIntegers(result, &values, op.Type)
}

func floatToInteger(op *ir.Op, registers, result unsafe.Pointer, _ ir.Mask) {
	var values doubles
	var results [warpSize]uint64
	loadFloats(&values, op, registers, 0, 0)
	least, most := ir.Limits(op.Type)
	mode := op.Mode
	for i, x := range values {
		switch x = mode.Integral(x); {
		case x >= float64(most):
			results[i] = most
		case x >= 0:
			results[i] = uint64(x)
		case x > float64(least):
			results[i] = uint64(int64(x))
		case math.IsNaN(x):
			results[i] = op.OfNaN()
		default:
			results[i] = uint64(least)
		}
	}
	storeIntegers(result, &results, op.Type)
}
