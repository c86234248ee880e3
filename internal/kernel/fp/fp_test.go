package fp

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// reference describes a format as its standard does, apart from [Format].
type reference struct {
	format    Format
	precision int
	minExp    int // of the smallest subnormal
	max       float64
}

var references = map[string]reference{
	"e4m3": {E4M3, 4, -9, 448},
	"e5m2": {E5M2, 3, -16, 57344},
	"f16":  {F16, 11, -24, 65504},
	"bf16": {BF16, 8, -133, 0x1.fep127},
	"tf32": {TF32, 11, -136, 0x1.ffcp127},
	"f32":  {F32, 24, -149, math.MaxFloat32},
	"f64":  {F64, 53, -1074, math.MaxFloat64},
}

var bigModes = map[Rounding]big.RoundingMode{
	NearestEven: big.ToNearestEven, TowardZero: big.ToZero, Down: big.ToNegativeInf, Up: big.ToPositiveInf, NearestAway: big.ToNearestAway,
}

// exact has room for any sum of products of float64s.
func exact(x float64) *big.Float { return new(big.Float).SetPrec(4400).SetFloat64(x) }

// round leaves the rounding to math/big. A subnormal is first given a leading
// one, so that its last digit falls in the right place.
func (r reference) round(x *big.Float, mode Rounding) float64 {
	sign := 1.0
	if x.Signbit() {
		sign = -1
	}
	lift := exact(0)
	if smallestNormal := math.Ldexp(1, r.minExp+r.precision-1); exact(0).Abs(x).Cmp(exact(smallestNormal)) < 0 {
		lift = exact(sign * smallestNormal)
	}
	rounded := new(big.Float).SetPrec(uint(r.precision)).SetMode(bigModes[mode]).Set(exact(0).Add(x, lift))
	y, _ := exact(0).Sub(rounded, lift).Float64()
	switch {
	case math.Abs(y) <= r.max:
		return math.Copysign(y, sign)
	case mode == TowardZero, mode == Down && sign > 0, mode == Up && sign < 0:
		return sign * r.max
	case r.format == E4M3:
		return math.NaN()
	}
	return math.Inf(int(sign))
}

func (r reference) check(t *testing.T, bits uint64, x *big.Float, mode Rounding, what ...any) {
	t.Helper()
	got, want := r.format.Decode(bits), r.round(x, mode)
	if math.Float64bits(got) != math.Float64bits(want) && (!math.IsNaN(got) || !math.IsNaN(want)) {
		t.Fatalf("%v in mode %d: got %x, want %x", what, mode, got, want)
	}
}

// checkValue encodes and decodes a value, both singly and in a batch.
func (r reference) checkValue(t *testing.T, value float64, x *big.Float, mode Rounding, what ...any) {
	t.Helper()
	encoded, decoded := []uint64{0}, []float64{0}
	r.format.EncodeAll(encoded, []float64{value}, mode)
	r.check(t, encoded[0], x, mode, what...)
	r.check(t, r.format.Encode(value, mode), x, mode, what...)
	if r.format.Bits() <= 16 {
		r.format.DecodeAll(decoded, []uint32{uint32(encoded[0])<<8 | 0xff0000ff}, 8)
		if want := r.format.Decode(encoded[0]); math.Float64bits(decoded[0]) != math.Float64bits(want) {
			t.Fatalf("%#x decodes to %x singly, and to %x in a batch", encoded[0], want, decoded[0])
		}
	}
}

// random favours short fractions, which make ties, and the ends of the range.
func (r reference) random(rng *rand.Rand) float64 {
	_, maxExp := math.Frexp(r.max)
	m := rng.Uint64() >> (64 - r.precision)
	switch rng.IntN(4) {
	case 0:
		m &= rng.Uint64() & rng.Uint64() & rng.Uint64()
	case 1:
		m |= (rng.Uint64() | rng.Uint64() | rng.Uint64()) >> (64 - r.precision)
	}
	top := maxExp - r.precision
	e := []int{r.minExp + rng.IntN(3), top - rng.IntN(3), r.minExp + rng.IntN(top-r.minExp), max(r.minExp, -rng.IntN(2*r.precision))}[rng.IntN(4)]
	return math.Copysign(min(math.Ldexp(float64(m), e), r.max), float64(rng.IntN(2))-0.5)
}

func TestKnownEncodings(t *testing.T) {
	for _, c := range []struct {
		format Format
		bits   uint64
		value  float64
	}{
		{F16, 0x3c00, 1}, {F16, 0xc100, -2.5}, {F16, 1, 0x1p-24}, {F16, 0x3ff, 0x3ffp-24}, {F16, 0xfc00, math.Inf(-1)},
		{BF16, 0x3f80, 1}, {BF16, 0x8001, -0x1p-133}, {TF32, 0x3f802000, 1 + 0x1p-10}, {F32, 1, 0x1p-149},
		{E4M3, 0x38, 1}, {E4M3, 0x78, 256}, {E4M3, 0xfe, -448}, {E4M3, 1, 0x1p-9}, {E5M2, 0x3c, 1}, {E5M2, 0x7c, math.Inf(1)},
	} {
		if value, bits := c.format.Decode(c.bits), c.format.Encode(c.value, NearestEven); value != c.value || bits != c.bits {
			t.Errorf("%#x and %g became %g and %#x", c.bits, c.value, value, bits)
		}
	}
	for format, want := range map[Format]uint64{E4M3: 0x7f, E5M2: 0x7f, F16: 0x7fff, BF16: 0x7fff, F32: 0x7fffffff} {
		if got := format.Encode(math.NaN(), Up); got != want || !math.IsNaN(format.Decode(got)) {
			t.Errorf("NaN became %#x, want %#x", got, want)
		}
	}
}

func TestConversions(t *testing.T) {
	for name, r := range references {
		if got := r.format.Max(); got != r.max {
			t.Errorf("%s: the largest value is %g, want %g", name, got, r.max)
		}
		rng := rand.New(rand.NewPCG(1, 2))
		finer := reference{precision: min(r.precision+2, 53), minExp: max(r.minExp-3, -1074), max: min(r.max*2, math.MaxFloat64)}
		for i := range 5000 {
			mode := Rounding(i % 5)
			for _, x := range []float64{finer.random(rng), references["f64"].random(rng)} {
				r.checkValue(t, x, exact(x), mode, name, x)
			}
			n := int64(rng.Uint64()&rng.Uint64())>>rng.IntN(64) | 1<<rng.IntN(63)
			r.check(t, r.format.FromInteger(n < 0, uint64(max(n, -n)), mode), exact(0).SetInt64(n), mode, name, n)
		}
	}
}

func TestArithmetic(t *testing.T) {
	for _, name := range []string{"f16", "bf16", "f32", "f64"} {
		r, f := references[name], references[name].format
		rng := rand.New(rand.NewPCG(3, 4))
		for i := range 12000 {
			mode := Rounding(i % 4)
			a, b, c := r.random(rng), r.random(rng), r.random(rng)
			if near := f.Decode(f.FMA(-a, b, 0, Rounding(rng.IntN(4)))); i%3 == 0 && finite(near) {
				c = near // cancels
			}
			sum := func(x, y *big.Float) *big.Float { // math/big gives a zero the sign that its mode asks for
				if x.Sign() == 0 && y.Sign() == 0 && x.Signbit() != y.Signbit() {
					x, y = exact(1), exact(-1)
				}
				return exact(0).SetMode(bigModes[mode]).Add(x, y)
			}
			product := exact(0).Mul(exact(a), exact(b))
			r.checkValue(t, f.Sum(a, c, mode), sum(exact(a), exact(c)), mode, name, a, "+", c)
			r.checkValue(t, f.Product(a, b, mode), product, mode, name, a, "*", b)
			r.checkValue(t, f.Fused(a, b, c, mode), sum(product, exact(c)), mode, name, a, "*", b, "+", c)
			if b != 0 {
				r.checkValue(t, f.Quotient(a, b, mode), exact(0).Quo(exact(a), exact(b)), mode, name, a, "/", b)
			}
			if a = math.Abs(a); a != 0 {
				// Sqrt can miss an exact root in its last digits, so drop those.
				root := new(big.Float).SetPrec(400).Sqrt(exact(a)).SetPrec(300)
				r.checkValue(t, f.Root(a, mode), root, mode, name, "sqrt", a)
			}
		}
	}
}

func TestInfinitiesAreExact(t *testing.T) {
	inf := math.Inf(1)
	for _, f := range []Format{F16, F32, F64} {
		for mode := range NearestAway {
			for i, got := range []float64{f.Sum(inf, -1, mode), f.Product(inf, 2, mode), f.Fused(f.Max(), -f.Max(), inf, mode), f.Quotient(1, 0, mode), f.Root(inf, mode)} {
				if got != inf {
					t.Errorf("%d bits, mode %d, case %d: got %g, want infinity", f.Bits(), mode, i, got)
				}
			}
			for i, got := range []float64{f.Sum(inf, -inf, mode), f.Product(inf, 0, mode), f.Fused(0, inf, 1, mode), f.Quotient(0, 0, mode), f.Root(-1, mode)} {
				if !math.IsNaN(got) {
					t.Errorf("%d bits, mode %d, case %d: got %g, want NaN", f.Bits(), mode, i, got)
				}
			}
		}
	}
}
