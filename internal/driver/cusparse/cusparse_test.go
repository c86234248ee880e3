//go:build linux && cgo

package cusparse

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/driver/sparse"
	"github.com/cuasync/cuasync/internal/test/testenv"
)

func compile(t *testing.T, source string, args ...string) {
	t.Helper()
	const include = "targets/x86_64-linux/include"
	root := testenv.SparseRoot(t)
	cmd := exec.Command(testenv.Program(t, "g++"), append(args, "-std=c++17", "-w",
		"-I"+filepath.Join(root, "include"), "-I"+filepath.Join(root, include), "-I"+testenv.CUDAFile(t, include), "-xc++", "-")...)
	cmd.Stdin = strings.NewReader(source)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestDeclarationsAgreeWithNVIDIAsHeaders(t *testing.T) {
	source := "#include \"testdata/header_check.cpp\"\n"
	for name, value := range map[string]any{
		"CUDA_R_16F": sparse.F16, "CUDA_R_16BF": sparse.BF16, "CUDA_R_32F": sparse.F32, "CUDA_R_64F": sparse.F64,
		"CUDA_R_8I": sparse.I8, "CUDA_R_16I": sparse.I16, "CUDA_R_32I": sparse.I32,
		"CUDA_C_16F": sparse.ComplexF16, "CUDA_C_16BF": sparse.ComplexBF16, "CUDA_C_32F": sparse.ComplexF32, "CUDA_C_64F": sparse.ComplexF64,
		"CUDA_C_8I": sparse.ComplexI8, "CUDA_C_16I": sparse.ComplexI16, "CUDA_C_32I": sparse.ComplexI32,
		"CUSPARSE_INDEX_16U": sparse.Index16, "CUSPARSE_INDEX_32I": sparse.Index32, "CUSPARSE_INDEX_64I": sparse.Index64,
		"CUSPARSE_OPERATION_NON_TRANSPOSE": sparse.Plain, "CUSPARSE_OPERATION_TRANSPOSE": sparse.Transposed,
		"CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE": sparse.Conjugated,
	} {
		source += fmt.Sprintf("static_assert(%s == %d);\n", name, value)
	}
	compile(t, source, "-fsyntax-only")
}

type noContext struct{}

func (noContext) Enter(f func() error) error { return f() }

// inChild runs body in a process that finds libraries in a folder, and returns its output.
func inChild(t *testing.T, folder func() string, body func(*Library)) string {
	if os.Getenv("CUASYNC_TEST_CHILD") != "" {
		body(New(noContext{}))
		t.SkipNow()
	}
	cmd := testenv.Exec(t, os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "CUASYNC_TEST_CHILD=1", "LD_LIBRARY_PATH="+folder())
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestALibraryThatCannotBeLoadedIsNamed(t *testing.T) {
	got := inChild(t, func() string {
		folder := t.TempDir() // Empty files hide any real library.
		for _, name := range []string{"libcusparse.so.12", "libcusparseLt.so.0"} {
			if err := os.WriteFile(filepath.Join(folder, name), nil, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		return folder
	}, func(l *Library) {
		fmt.Println(l.Open(false), l.Run(&sparse.Operation{A: sparse.Matrix{Format: sparse.Structured}}, 0))
	})
	for _, want := range []string{"cuSPARSE 12.1 or later is needed, and libcusparse.so.12 cannot", "cuSPARSELt 0.6 or later is needed, and libcusparseLt.so.0 cannot"} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNVIDIAsCuSPARSELtHasEverySymbol(t *testing.T) {
	got := inChild(t, func() string { return filepath.Join(testenv.SparseRoot(t), "lib") }, func(*Library) { fmt.Println(loadLt()) })
	if !strings.HasPrefix(got, "<nil>\n") {
		t.Error(got)
	}
}

func TestEachCallGetsItsOperandsAndTheCallersStream(t *testing.T) {
	got := inChild(t, func() string {
		folder := t.TempDir()
		compile(t, "#include \"testdata/mock.cpp\"", "-shared", "-fPIC", "-o", filepath.Join(folder, "libcusparse.so.12"))
		if err := os.Symlink("libcusparse.so.12", filepath.Join(folder, "libcusparseLt.so.0")); err != nil {
			t.Fatal(err)
		}
		return folder
	}, makeEveryCall)
	const want = `[101 0 0] <nil>
SpMV on 0x51: csr(4x8 5 0xa1:2 0xa2:3 0xa3:2 +0) op1, vec(4 0xb3:2) op0, vec(4 0xc3:2); 1 1 type 0, buffer 0xd1
[102 0 0] <nil>
SpMM on 0x51: coo(4x8 5 0xa1:3 0xa2:3 0xa3:5 +0) op1, rows(4x8/8 0xb3:5) op2, rows(4x8/8 0xc3:5); 1 1 type 5, buffer 0xd1
[102 0 0] <nil>
SpMM on 0x51: csc(4x8 5 0xa1:2 0xa2:3 0xa3:10 +0) op1, rows(4x8/8 0xb3:10) op2, rows(4x8/8 0xc3:10); 1 1 type 10, buffer 0xd1
[103 0 0] <nil>
SDDMM on 0x51: rows(4x8/8 0xa3:0) op1, rows(4x8/8 0xb3:0) op2, bsr(4x8 5 0xc1:2 0xc2:3 0xc3:0 +0); 1 1 type 0, buffer 0xd1
plan: 2:4(4x8/8:2 order 2) op1, dense(4x8/8:2 order 2) op2, dense(4x8/8:2 order 2), itself in f32
[106 107 108] <nil>
prune on 0x51: 0xa3 to 0xa3 by strips
[106 107 108] <nil>
compress on 0x51: 0xa3 to 0xd2, buffer 0xd3
plan on 1 of 0x51: 0xd2 0xb3 0xc3 0xc3; 1 1, buffer 0xd1
104 <nil>
compute on 0x52: csr(4x8 5 0xa1:2 0xa2:3 0xa3:0 +0) op1, csr(4x8 5 0xb1:2 0xb2:3 0xb3:0 +0) op2, set(0xc1 0xc2 0xc3); 1 0 type 0, buffer 0xd1
1105 <nil>
copy on 0x53: csr(4x8 5 0xa1:2 0xa2:3 0xa3:0 +0) op1, csr(4x8 5 0xb1:2 0xb2:3 0xb3:0 +0) op2, set(0xc1 0xc2 0xe3); 1 0 type 0, buffer 0x1
<nil> 9
cusparseCreateCsc failed with status 10 (CUDA_ERROR_NOT_SUPPORTED)
cuSPARSE 12 has no COO format with interleaved indices; use gpu.create_coo in place of gpu.create_coo_aos (CUDA_ERROR_NOT_SUPPORTED)
1 left
0 left
`
	if !strings.HasPrefix(got, want) {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func makeEveryCall(l *Library) {
	operation := func(kind sparse.Kind, t sparse.Type, a, b, c sparse.Format) *sparse.Operation {
		m := sparse.Matrix{Type: t, Rows: 4, Columns: 8, Entries: 5, BlockRows: 2, BlockColumns: 1, MajorType: sparse.Index32, MinorType: sparse.Index64}
		o := &sparse.Operation{Kind: kind, ModeA: sparse.Transposed, ModeB: sparse.Conjugated, Compute: t, A: m, B: m, C: m,
			Workspace: 0xd1, Compressed: 0xd2, CompressionSpace: 0xd3}
		o.A.Format, o.A.Major, o.A.Minor, o.A.Values = a, 0xa1, 0xa2, 0xa3
		o.B.Format, o.B.Major, o.B.Minor, o.B.Values = b, 0xb1, 0xb2, 0xb3
		o.C.Format, o.C.Major, o.C.Minor, o.C.Values = c, 0xc1, 0xc2, 0xc3
		return o
	}
	for _, o := range []*sparse.Operation{
		operation(sparse.SpMV, sparse.F16, sparse.CSR, sparse.Vector, sparse.Vector),
		operation(sparse.SpMM, sparse.ComplexF64, sparse.COO, sparse.Dense, sparse.Dense),
		operation(sparse.SpMM, sparse.I32, sparse.CSC, sparse.Dense, sparse.Dense),
		operation(sparse.SDDMM, sparse.F32, sparse.Dense, sparse.Dense, sparse.BSR),
		operation(sparse.Prune, sparse.F16, sparse.Structured, sparse.Dense, sparse.Dense),
		operation(sparse.StructuredSpMM, sparse.F16, sparse.Structured, sparse.Dense, sparse.Dense),
	} {
		fmt.Println(l.BufferSizes(o))
		if err := l.Run(o, 0x51); err != nil {
			fmt.Println(err)
		}
	}
	o, p := operation(sparse.SpGEMM, sparse.F32, sparse.CSR, sparse.CSR, sparse.CSR), l.NewProduct()
	fmt.Println(p.Estimate(o, 0, 0x51))
	fmt.Println(p.Compute(o, 1000, 0x52))
	o.C.Values, o.C.Entries = 0xe3, 9
	fmt.Println(p.Copy(o, 0x53), p.Entries())
	p.Close()

	o = operation(sparse.SDDMM, sparse.F32, sparse.Dense, sparse.Dense, sparse.CSC)
	o.C.MajorType = sparse.Index16
	fmt.Println(l.Run(o, 0))
	fmt.Println(l.Run(operation(sparse.SpMV, sparse.F32, sparse.COOPairs, sparse.Vector, sparse.Vector), 0))
	l.Close()
}
