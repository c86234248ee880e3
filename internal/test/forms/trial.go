package forms

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/cuasync/cuasync/internal/kernel/fp"
	"github.com/cuasync/cuasync/internal/kernel/ptx"
)

// Trial is what one thread of a kernel from [Entry] reads and writes.
type Trial struct {
	Operands [4]uint64
	Active   uint32
	Flag     uint32 // the carry, and the old value of p8; both are read back
	Result   uint64
}

// Entry returns a kernel that takes an array of trials, whose own is at d8. It runs a
// statement on registers 1 to 4, and stores register number result. Register 0 starts as a copy of 1.
func Entry(name, statement string, t ptx.Type, result int) string {
	var text strings.Builder
	text.WriteString(".visible .entry " + name + "(.param .u64 trials) {\n" + Registers +
		"ld.param.u64 d8, [trials]; mov.u32 r8, %tid.x; mad.wide.u32 d8, r8, 48, d8;\n")
	for i := range 5 {
		fmt.Fprintf(&text, "ld.u64 d%d, [d8+%d]; ld.u32 r%[1]d, [d8+%[2]d]; cvt.u16.u32 h%[1]d, r%[1]d; cvt.u8.u32 b%[1]d, r%[1]d;\n"+
			"and.b32 r8, r%[1]d, 1; setp.ne.u32 p%[1]d, r8, 0;\n", i, 8*max(i-1, 0))
	}
	text.WriteString("ld.v2.u32 {r6, r7}, [d8+32]; setp.ne.u32 p6, r6, 0; setp.ne.u32 p8, r7, 0; add.cc.u32 r8, r7, -1;\n@p6 " + statement + "\n")
	if strings.Contains(statement, "p8") {
		text.WriteString("selp.u32 r7, 1, 0, p8;")
	} else {
		text.WriteString("addc.u32 r7, 0, 0;")
	}
	if t == ptx.Pred {
		fmt.Fprintf(&text, "selp.u16 h%d, 1, 0, p%[1]d;", result)
		t = ptx.U16
	}
	fmt.Fprintf(&text, "st.u32 [d8+36], r7; st.b%d [d8+40], %s; }\n", 8*t.Size(), Register(t, result))
	return text.String()
}

// RandomOperand favours the edges of a type. Bits above the type are garbage.
func RandomOperand(rng *rand.Rand, t ptx.Type) uint64 {
	v := rng.Uint64()
	if f, count, ok := Format(t); ok {
		for e := range uint(count) {
			edges := []float64{0, 1, 0.5, 2.5, math.Inf(1), math.NaN(), f.Max(), f.SmallestNormal(), f.SmallestNormal() / 2,
				math.Ldexp(1, 7+8*rng.IntN(8)), math.Ldexp(rng.Float64(), rng.IntN(70)), math.Ldexp(float64(rng.IntN(4096)), -rng.IntN(36))}
			if i := rng.IntN(2 * len(edges)); i < 3*len(edges)/2 {
				x := f.Encode(edges[min(i, len(edges)-1)], fp.NearestEven) ^ f.SignBit()*rng.Uint64N(2)
				v = v&^(lowBits(f.Bits())<<(e*f.Bits())) | x<<(e*f.Bits())
			}
		}
		return v
	}
	edge := []uint64{v, v, v >> rng.IntN(64), rng.Uint64N(70), -rng.Uint64N(4), 1<<(8<<rng.IntN(4)-1) - rng.Uint64N(2)}[rng.IntN(6)]
	return v&^lowBits(8*uint(t.Size())) | edge&lowBits(8*uint(t.Size()))
}

// Format returns the float format of a type, and how many numbers it packs.
func Format(t ptx.Type) (f fp.Format, count int, ok bool) {
	name := strings.TrimSuffix(t.String(), "x2")
	f, ok = map[string]fp.Format{"e4m3": fp.E4M3, "e5m2": fp.E5M2, "f16": fp.F16, "bf16": fp.BF16, "tf32": fp.TF32, "f32": fp.F32, "f64": fp.F64}[name]
	return f, 1 + strings.Count(t.String(), "x2"), ok
}

func lowBits(n uint) uint64 { return 1<<n - 1 }
