package suite

import (
	"fmt"
	"math"

	"github.com/cuasync/cuasync/cuda"
)

var numberBehaviours = []Behaviour{
	{"DeclaredNumberKinds", declaredNumberKinds},
	{"NumberKindsFromUse", numberKindsFromUse},
	{"HalfPrecision", halfPrecision},
}

func declaredNumberKinds(r *rig) {
	type (
		celsius float32
		count   int32
	)
	b := upload[float32](r, 1)
	saxpy := func(n, a cuda.Arg) error { return r.s.Launch(r.kernels["saxpy"], oneThread, n, a, b.Arg(), b.Arg()) }
	r.fails(saxpy(one, cuda.Scalar(int32(2))), cuda.ErrInvalidValue, "saxpy", "argument 1", "is an integer", "float32")
	r.fails(saxpy(one, cuda.Scalar(count(2))), cuda.ErrInvalidValue, "argument 1")
	r.fails(saxpy(cuda.Scalar(float32(1)), cuda.Scalar(float32(2))), cuda.ErrInvalidValue, "argument 0", "is a float32", "integer")
	r.fails(saxpy(cuda.Scalar(celsius(1)), cuda.Scalar(float32(2))), cuda.ErrInvalidValue, "argument 0")
	expect(r, r.s, b, 1)
	r.ok(saxpy(cuda.Scalar(count(1)), cuda.Scalar(celsius(2))))
	bits := math.Float32bits(4)
	r.ok(saxpy(one, cuda.Struct(&bits)))
	expect(r, r.s, b, 15)

	wide := r.compile("k(.param .f64 x, .param .u64 p, .param .s16 n) { ret; }")
	short := cuda.Scalar(int16(1))
	r.fails(r.s.Launch(wide, oneThread, b.Arg(), b.Arg(), short), cuda.ErrInvalidValue, "argument 0", "float64")
	r.fails(r.s.Launch(wide, oneThread, cuda.Scalar(1), b.Arg(), short), cuda.ErrInvalidValue, "argument 0")
	r.fails(r.s.Launch(wide, oneThread, cuda.Scalar(1.0), cuda.Scalar(1.0), short), cuda.ErrInvalidValue, "argument 1")
	r.fails(r.s.Launch(wide, oneThread, cuda.Scalar(1.0), b.Arg(), cuda.Scalar(cuda.ToFloat16(1))), cuda.ErrInvalidValue, "argument 2", "float16")
	r.ok(r.s.Launch(wide, oneThread, cuda.Scalar(1.0), b.Arg(), short))
}

// LLVM declares parameters as .b32 and .b64, whatever they hold.
func numberKindsFromUse(r *rig) {
	out := upload[uint32](r, 0)
	for _, c := range []struct {
		use                  string
		takesInt, takesFloat bool
	}{
		{"mul.f32 %y, %x, %x;", false, true},
		{"cvt.rzi.s32.f32 %y, %x;", false, true},
		{"add.s32 %y, %x, 1;", true, false},
		{"cvt.rn.f32.s32 %y, %x;", true, false},
		{"mov.b32 %y, %x;", true, true},
		{"and.b32 %y, %x, 1;", true, true},
		{"add.f16x2 %y, %x, %x;", true, true},
		{"sub.s32 %y, 0x5f3759df, %x; mul.f32 %y, %y, %x;", true, true},
		{"cvt.rn.f32.s32 %x, %x; mul.f32 %y, %x, %x;", true, true},
	} {
		k := r.compile(`k(.param .b64 out, .param .b32 x) { .reg .b64 %p; .reg .b32 %x, %y;
			ld.param.b64 %p, [out]; ld.param.b32 %x, [x]; ` + c.use + ` st.b32 [%p], %y; ret; }`)
		takes := func(a cuda.Arg) bool { return r.s.Launch(k, oneThread, out.Arg(), a) == nil }
		if i, f := takes(one), takes(cuda.Scalar(float32(1))); i != c.takesInt || f != c.takesFloat {
			r.Errorf("%s takes an integer: %v, and a float: %v", c.use, i, f)
		}
		r.fails(r.s.Launch(k, oneThread, cuda.Scalar(1.0), cuda.Struct(new(uint32))), cuda.ErrInvalidValue, "argument 0")
	}
	r.ok(r.s.Synchronize(r.ctx))
}

func halfPrecision(r *rig) {
	k := r.compile(`k(.param .u64 data, .param .b16 factor) { .reg .b64 %p; .reg .b32 %i; .reg .b16 %v, %factor;
		ld.param.u64 %p, [data]; ld.param.b16 %factor, [factor];
		mov.u32 %i, %tid.x; mad.wide.u32 %p, %i, 2, %p;
		ld.b16 %v, [%p]; mul.f16 %v, %v, %factor; st.b16 [%p], %v; ret; }`)
	data := upload(r, cuda.ToFloat16(0), cuda.ToFloat16(-0.25), cuda.ToFloat16(60000))
	r.ok(data.Slice(0, 1).Fill(r.s, cuda.ToFloat16(3)))
	r.ok(r.s.Launch(k, cuda.Cover(3, 3), data.Arg(), cuda.Scalar(cuda.ToFloat16(1.5))))
	if got := fmt.Sprint(try(data.Read(r.s).Get(r.ctx)).must(r)); got != "[4.5 -0.375 +Inf]" {
		r.Errorf("got %s", got)
	}

	widen := r.compile(`k(.param .u64 out, .param .align 2 .b8 x[2]) { .reg .b64 %p; .reg .b16 %x, %zero; .reg .b32 %y;
		ld.param.u64 %p, [out]; ld.param.b16 %x, [x]; mov.b16 %zero, 0; mov.b32 %y, {%zero, %x}; st.b32 [%p], %y; ret; }`)
	out := upload[float32](r, 0)
	r.ok(r.s.Launch(widen, oneThread, out.Arg(), cuda.Scalar(cuda.ToBFloat16(0x1.8p100))))
	expect(r, r.s, out, 0x1.8p100)
}
