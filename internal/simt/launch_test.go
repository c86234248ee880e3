package simt

import (
	"slices"
	"testing"
)

// wrap makes a kernel k(a, b) of a body. In it %a and %b are the two pointers, %t is
// the thread's index in its block, %i its index in the grid, and %ai and %bi point
// at the 32-bit elements of that index.
func wrap(declarations, body string) string {
	return `.version 8.3
.target sm_90
.address_size 64
` + declarations + `
.visible .entry k(.param .u64 pa, .param .u64 pb) {
.reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %r<16>, %t, %i; .reg .b64 %d<16>, %a, %b, %ai, %bi; .reg .b128 %q<4>;
ld.param.u64 %a, [pa]; ld.param.u64 %b, [pb];
mov.u32 %t, %tid.x; mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mad.lo.s32 %i, %r0, %r1, %t;
mul.wide.u32 %d0, %i, 4; add.s64 %ai, %a, %d0; add.s64 %bi, %b, %d0;
` + body + "\n}\n"
}

func TestSmoke(t *testing.T) {
	g := newTestGPU(t)
	k := g.kernel(`.version 8.3
.target sm_90
.address_size 64
.visible .entry k(.param .u64 pa) {
.reg .b32 %r<4>; .reg .b64 %a; .shared .u32 s;
ld.param.u64 %a, [pa]; mov.u32 %r0, %tid.x; st.shared.u32 [s], 7; bar.sync 0; ld.shared.u32 %r1, [s];
shfl.sync.idx.b32 %r2, %r0, 3, 31, -1; red.global.add.u32 [%a], %r1; atom.add.u32 %r3, [%a+4], %r2;
}`, "k")
	p := upload(g, []uint32{0, 0})
	if err := g.run(k, 100, 64, p); err != nil {
		t.Fatal(err)
	}
	if got := download[uint32](g, p, 2); !slices.Equal(got, []uint32{7 * 6400, 3200 * 38}) {
		t.Fatal(got)
	}
}
