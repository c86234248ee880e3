package image

import (
	"fmt"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
)

func TestOnlyUnwritableVariablesAreShared(t *testing.T) {
	const module = `.version 8.0
.target sm_90
.address_size 64
.extern .func (.param .b32 status) vprintf(.param .b64 format, .param .b64 values);
.func helper(.param .b64 p) { ret; }
.global .align 8 .b8 printfFormat_0[8];
%s
.visible .entry k(.param .u64 out) {
	.reg .b64 %%a, %%b, %%c; .param .b64 first; .param .b64 second; .param .b32 status;
again:
	%s
	mov.u64 %%a, printfFormat_0;
	cvta.global.u64 %%b, %%a;
	bra again;
}`
	for _, c := range []struct {
		declaration, use string
		shared           bool
	}{
		{"", "st.param.b64 [first], %b; call (status), vprintf, (first, second);", true},
		{"", "ld.u64 %c, [%b]; st.u64 [%c], 1;", true},
		{".const .u32 table[2] = {1, 2};", "", true},
		{"", "st.global.u8 [printfFormat_0], 1;", false},
		{"", "add.u64 %c, %b, 4; st.u8 [%c], 1;", false},
		{"", "atom.add.u64 %c, [%b], 1;", false},
		{"", "ld.param.u64 %c, [out]; st.u64 [%c], %b;", false},
		{"", "st.param.b64 [first], %b; call helper, (first);", false},
		{"", "st.param.b64 [first], %b; ld.param.b64 %c, [first];", false},
		{".const .u64 pointer = generic(printfFormat_0);", "", false},
		{"", ".global .u32 inner; st.global.u32 [inner], 1;", false},
	} {
		image, info := fmt.Sprintf(module, c.declaration, c.use), &driver.Info{Major: 9}
		if got := Stateless(image, true, info); got != c.shared {
			t.Errorf("%s %s: shared is %t", c.declaration, c.use, got)
		}
		if Stateless(image, false, info) {
			t.Errorf("%s %s: shared where the host can write its variables", c.declaration, c.use)
		}
	}
}
