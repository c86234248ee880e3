package image

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/test/testenv"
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

func TestCubins(t *testing.T) {
	ptxas, folder := testenv.CUDAFile(t, "bin/ptxas"), t.TempDir()
	source, cubin := filepath.Join(folder, "k.ptx"), filepath.Join(folder, "k.cubin")
	for _, variable := range []string{"", ".global .u32 v;", ".global .u32 v = 1;", ".const .u32 v = 1;"} {
		text := ".version 8.0\n.target sm_90\n.address_size 64\n" + variable + "\n.visible .entry k() { ret; }\n"
		err := errors.Join(os.WriteFile(source, []byte(text), 0o600), exec.Command(ptxas, "-arch=sm_90", source, "-o", cubin).Run())
		built, readErr := os.ReadFile(cubin)
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		if got := Stateless(string(built), true, &driver.Info{Major: 9}); got != (variable == "") {
			t.Errorf("with %q, Stateless is %v", variable, got)
		}
		if got := fmt.Sprint(KernelNames(built)); got != "[k]" {
			t.Errorf("the kernels to preload are %s", got)
		}
	}
}
