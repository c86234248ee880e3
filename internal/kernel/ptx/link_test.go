package ptx

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

const sm90 = ".version 8.0\n.target sm_90\n.address_size 64\n"

// Each unit has its own helper and private, and only the second defines twice and count.
const (
	callerText = sm90 + `.file 1 "caller.py"
.extern .func (.param .b32 r) twice(.param .b32 x);
.extern .global .u32 count;
.global .u32 private = 1;
.visible .global .u64 pointer = count;
.weak .global .u32 setting = 1;
.func helper() { ret; }
.visible .entry k(.param .u64 out) {
	.reg .b32 %r<3>;
	.reg .b64 %out;
	.local .align 4 .b8 scratch[8];
	.param .b32 x, r;
	.loc 1 10 0
	ld.param.u64 %out, [out];
	ld.global.u32 %r0, [count];
	ld.global.u32 %r1, [private];
	ld.global.u32 %r2, [setting];
	st.local.u32 [scratch], %r1;
	st.param.b32 [x], %r0;
	call helper;
	call (r), twice, (x);
	ld.param.b32 %r0, [r];
	.loc 1 12 0
	st.global.u32 [%out], %r0;
	ret;
}
`
	calleeText = sm90 + `.file 1 "callee.cu"
.visible .global .u32 count = 21;
.global .u32 private = 2;
.visible .global .u32 setting = 2;
.func helper() { ret; }
.visible .func (.param .b32 r) twice(.param .b32 x) {
	.reg .b32 %r;
	.loc 1 30 0
	ld.param.b32 %r, [x];
	call helper;
	.loc 1 31 0
	st.global.u32 [private], %r;
	add.u32 %r, %r, %r;
	st.param.b32 [r], %r;
	ret;
}
`
)

// references lists what a function's body calls and names, and where its global stores come from.
func references(m *Module, name string) (found []string) {
	f := m.Functions[slices.IndexFunc(m.Functions, func(f *Function) bool { return f.Name == name })]
	for _, in := range f.Body {
		for _, o := range in.Operands {
			if o.Kind == AddressOperand {
				o = o.Elements[0]
			}
			if v := o.Variable; v != nil && v.Space == Global && slices.Contains(m.Variables, v) {
				found = append(found, fmt.Sprint(v.Name, "=", v.Init[0]))
			} else if o.Kind == FunctionOperand && m.Functions[o.Index].Defined {
				found = append(found, m.Functions[o.Index].Name)
			}
		}
		if in.Mnemonic() == "st.global.u32" {
			found = append(found, fmt.Sprint(filepath.Base(m.Files[in.Source.File]), ":", in.Source.Line))
		}
	}
	return found
}

func checkLinked(t *testing.T, image []byte) {
	t.Helper()
	checkExtent(t, image)
	m, err := Load(image, 90)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"k":     "count=21 private=1 setting=2 helper twice caller.py:12",
		"twice": "helper#2 private#2=2 callee.cu:31",
	} {
		if got := strings.Join(references(m, name), " "); got != want {
			t.Errorf("%s refers to %q, want %q", name, got, want)
		}
	}
	pointer := m.Variables[slices.IndexFunc(m.Variables, func(v *Variable) bool { return v.Name == "pointer" })]
	if target := pointer.Relocations[0].Variable; target.Linkage != Visible {
		t.Errorf("an initializer points at %+v, not at the definition", target)
	}
}

func TestLinkText(t *testing.T) {
	caller, callee := []byte(callerText), []byte(calleeText)
	checkLinked(t, Combine([][]byte{caller, callee}))
	checkLinked(t, Combine([][]byte{Combine([][]byte{caller}), callee}))
}

func TestLinkRenumbersASharedListOnce(t *testing.T) {
	m, err := Load(Combine([][]byte{[]byte(calleeText), []byte(sm90 + `.func a() { ret; }
.entry k() { .reg .b64 %f; list: .calltargets a; call %f, list; call %f, list; }`)}), 90)
	if err != nil {
		t.Fatal(err)
	}
	for _, in := range m.Kernels()[0].Body {
		if got := m.Functions[in.Operands[1].Elements[0].Index].Name; got != "a" {
			t.Errorf("the list names %s", got)
		}
	}
}

func TestLinkErrors(t *testing.T) {
	for other, want := range map[string]string{
		calleeText:                             `two inputs define "twice"`,
		sm90 + ".visible .global .u32 count;":  `two inputs define "count"`,
		sm90 + ".extern .func twice();":        `of "twice" do not match`,
		sm90 + ".extern .const .u32 count;":    `of "count" do not match`,
		sm90 + ".visible .global .u32 twice;":  `of "twice" do not match`,
		".version 8.0\n.target sm_90\n":        "of 64 and of 32 bits",
		".version 8.8\n.target sm_100\n":       "targets sm_100",
		sm90 + ".visible .entry k() { ret }\n": "PTX line 4",
	} {
		_, err := Load(Combine([][]byte{[]byte(calleeText), []byte(other)}), 90)
		if !errors.Is(err, driver.ErrInvalidPTX) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// toolkit runs NVIDIA's tools in one folder.
type toolkit struct {
	t   *testing.T
	dir string
}

func (k toolkit) write(name, text string) {
	if err := os.WriteFile(filepath.Join(k.dir, name), []byte(text), 0o600); err != nil {
		k.t.Fatal(err)
	}
}

// produce returns the file that a command line writes.
func (k toolkit) produce(output, line string) []byte {
	k.t.Helper()
	words := strings.Fields(line)
	cmd := exec.Command(testenv.CUDAFile(k.t, "bin/"+words[0]), words[1:]...)
	cmd.Dir = k.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		k.t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
	image, err := os.ReadFile(filepath.Join(k.dir, output))
	if err != nil {
		k.t.Fatal(err)
	}
	return image
}

func TestCubinsWithLineInfo(t *testing.T) {
	k := toolkit{t, t.TempDir()}
	k.write("caller.ptx", callerText)
	k.write("callee.ptx", calleeText)
	caller := k.produce("caller.o", "ptxas -c -lineinfo -arch=sm_90 caller.ptx -o caller.o")
	k.produce("callee.o", "ptxas -c -lineinfo -arch=sm_90 callee.ptx -o callee.o")
	checkLinked(t, Combine([][]byte{caller, []byte(calleeText)}))
	linked := k.produce("all", "nvlink -arch=sm_90 caller.o callee.o -o all")
	checkLinked(t, linked)
	checkLinked(t, k.produce("fat", "fatbinary -64 --compress-all --create=fat --image3=kind=elf,sm=90,file=all"))

	k.write("whole.ptx", strings.Replace(calleeText, ".visible .func (.param .b32 r) twice(.param .b32 x) {", ".entry twice(.param .b32 x) { .param .b32 r;", 1))
	m, err := Load(k.produce("whole", "ptxas -lineinfo -arch=sm_90 whole.ptx -o whole"), 90)
	if err != nil || !slices.Contains(references(m, "twice"), "callee.cu:31") {
		t.Errorf("a cubin that was not linked: %+v, %v", m, err)
	}

	k.write("old.ptx", textFor("sm_80"))
	_, err = Load(k.produce("old", "ptxas -lineinfo -arch=sm_80 old.ptx -o old"), 90)
	if !errors.Is(err, driver.ErrNoBinaryForGPU) || !strings.Contains(err.Error(), "for sm_80") {
		t.Errorf("a cubin for another device: %v", err)
	}

	k.write("lost.ptx", sm90+".file 1 \"k\"\n.entry k() {\n.loc 1 1 0 trap;\n}\n")
	_, err = Load(k.produce("lost", "ptxas -lineinfo -arch=sm_90 lost.ptx -o lost"), 90)
	if !errors.Is(err, driver.ErrNoBinaryForGPU) || !strings.Contains(err.Error(), "line 6") {
		t.Errorf("a cubin that has lost an instruction: %v", err)
	}

	// Any damage gives a module or an error with a code.
	for i := range len(linked) / 3 {
		image := slices.Clone(linked)
		image[3*i] ^= byte(1 + i%255)
		if _, err := Load(image, 90); driver.CodeOf(err) == driver.ErrUnknown {
			t.Errorf("with byte %d changed: %v", 3*i, err)
		}
	}
}
