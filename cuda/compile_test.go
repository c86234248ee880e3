package cuda_test

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/cuasync/cuasync/cuda"
	"github.com/cuasync/cuasync/internal/driver"
	"github.com/cuasync/cuasync/internal/driver/nvidia"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

func needCompiler(tb testing.TB) {
	tb.Helper()
	if _, err := cuda.Compile("", cuda.CompileOptions{}); errors.Is(err, cuda.ErrNoCompiler) {
		testenv.Missing(tb, "%v", err)
	}
}

func TestCompileErrors(t *testing.T) {
	needCompiler(t)
	for _, c := range []struct {
		source  string
		options cuda.CompileOptions
		mention string
	}{
		{"\n__global__ void k() { absent(); }", cuda.CompileOptions{File: "my kernel.cu"}, `my kernel.cu(2): error: identifier "absent" is undefined`},
		{`#include "lost.h"`, cuda.CompileOptions{}, "lost.h"},
		{rampSource, cuda.CompileOptions{Names: []string{"slope<int>"}}, "slope"},
		{rampSource, cuda.CompileOptions{Flags: []string{"--frobnicate"}}, "--frobnicate"},
		{rampSource, cuda.CompileOptions{Flags: []string{"-dlto"}}, "no PTX"},
		{rampSource + "\x00 cut short", cuda.CompileOptions{}, "NUL"},
	} {
		if _, err := cuda.Compile(c.source, c.options); !errors.Is(err, cuda.ErrCompile) || !strings.Contains(err.Error(), c.mention) {
			t.Errorf("got %v, want a mention of %q", err, c.mention)
		}
	}
}

func TestCompileOptions(t *testing.T) {
	needCompiler(t)
	s, _ := setUp()
	defer s.Device().Close()
	const source = "\ufeff// größer → 更大\r\n#include \"sizes/tile.h\"\r\n__global__ void k(int *out) {\r\n int unused; *out = TILE * FACTOR; }\r\n"
	var group errgroup.Group
	for target, o := range map[string]cuda.CompileOptions{
		"sm_75": {}, "sm_90": {Device: s.Device()}, "sm_90a": {Device: s.Device(), Flags: []string{"-arch=compute_90a"}},
	} {
		var warnings strings.Builder
		o.Headers, o.Flags, o.Warnings = map[string]string{"sizes/tile.h": "#define TILE 6"}, append(o.Flags, "-DFACTOR=7"), &warnings
		group.Go(func() error {
			image, err := cuda.Compile(source, o)
			if err != nil {
				return err
			}
			if !bytes.Contains(image, []byte(".target "+target+"\n")) || !strings.Contains(warnings.String(), "unused") {
				t.Errorf("for %s: warnings %q, and PTX\n%s", target, &warnings, image)
			}
			out := must(cuda.Alloc[int32](s, 1))
			check(s.Launch(must(must(s.Device().LoadModule(image)).Kernel("k")), cuda.Cover(1, 1), out.Arg()))
			if got := must(out.Read(s).Get(ctx)); got[0] != 42 {
				t.Errorf("for %s: got %d", target, got)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
}

// A process opens NVRTC once, so this test runs itself in another.
func TestCompileWithoutACompiler(t *testing.T) {
	const marker = "CUASYNC_TEST_CHILD"
	if os.Getenv(marker) == "" {
		child := testenv.Exec(t, must(os.Executable()), "-test.run=^("+t.Name()+"|ExampleCompile)$")
		child.Env = append(os.Environ(), marker+"=1", "CUDA_ROOT="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	} else if _, err := cuda.Compile(rampSource, cuda.CompileOptions{}); !errors.Is(err, cuda.ErrNoCompiler) {
		t.Fatalf("got %v", err)
	}
}

// NVRTC names the driver and loads it, as does code that has work of its own there.
func TestTheCompilerIsNoOtherUserOfTheDriver(t *testing.T) {
	const marker = "CUASYNC_TEST_CHILD"
	needCompiler(t)
	if os.Getenv(marker) == "" {
		child := testenv.Exec(t, must(os.Executable()), "-test.run=^"+t.Name()+"$")
		child.Env = append(append(os.Environ(), testenv.DriverEnv(t)...), marker+"=1", "GORACE=atexit_sleep_ms=0")
		if out, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	} else if must(nvidia.Open()).(driver.Shareable).HasOtherUser() {
		t.Fatal("lowered code would lose the memory pool")
	}
}

// LLVM 22 declares both of the numbers as .b32.
func TestNumberKindsInClangsPTX(t *testing.T) {
	clang := testenv.Exec(t, testenv.LLVMTool(t, "clang"), "-x", "cuda", "--cuda-device-only", "-nocudainc", "-nocudalib",
		"--cuda-gpu-arch=sm_75", "--cuda-feature=+ptx70", "-O2", "-S", "-o", "-", "-")
	clang.Stdin = strings.NewReader(`__attribute__((global)) void scale(int n, float a, float *x) { for (int i = 0; i < n; i++) x[i] *= a; }`)
	s, _ := setUp()
	defer s.Device().Close()
	k, x := must(must(s.Device().LoadModule(must(clang.Output()))).Kernel("scale")), must(cuda.Upload(s, []float32{3}))
	integer, float := cuda.Scalar(int32(1)), cuda.Scalar(float32(2))
	for _, wrong := range []cuda.Arg{integer, float} {
		if err := s.Launch(k, cuda.Cover(1, 1), wrong, wrong, x.Arg()); !errors.Is(err, cuda.ErrInvalidValue) {
			t.Errorf("got %v", err)
		}
	}
	check(s.Launch(k, cuda.Cover(1, 1), integer, float, x.Arg()))
	if got := must(x.Read(s).Get(ctx)); got[0] != 6 {
		t.Errorf("got %v", got)
	}
}
