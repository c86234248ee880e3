// Package nvgpu times matrix products on the emulated tensor cores.
package nvgpu

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

// timedMain replaces the example's main. It prints the seconds that a number of
// products take after a first one, and how many elements of the last are right.
const timedMain = `
func.func private @rtclock() -> f64

func.func @main() {
  %%c0 = arith.constant 0 : index
  %%c1 = arith.constant 1 : index
  %%runs = arith.constant %d : index
  %%a = gpu.alloc host_shared () : !input
  %%b = gpu.alloc host_shared () : !input
  %%d = gpu.alloc host_shared () : !output
  call @fill(%%a) : (!input) -> ()
  call @fill(%%b) : (!input) -> ()
  call @matmul(%%a, %%b, %%d) : (!input, !input, !output) -> ()
  %%start = call @rtclock() : () -> f64
  scf.for %%i = %%c0 to %%runs step %%c1 {
    func.call @matmul(%%a, %%b, %%d) : (!input, !input, !output) -> ()
  }
  %%end = call @rtclock() : () -> f64
  %%seconds = arith.subf %%end, %%start : f64
  %%matches = call @count_matches(%%a, %%b, %%d) : (!input, !input, !output) -> index
  vector.print %%seconds : f64
  vector.print %%matches : index
  return
}
`

// BenchmarkMatmulTMA reports the time of one 256x256x256 product on the emulator,
// from making its tensor maps to the end of its launch. Lowering is not counted,
// so give -benchtime a count, such as 200x.
func BenchmarkMatmulTMA(b *testing.B) {
	const side = 256
	testenv.LLVM(b)
	example, err := os.ReadFile(filepath.Join(testenv.Root(b), "examples", "matmul-tma.mlir"))
	if err != nil {
		b.Fatal(err)
	}
	functions, _, _ := strings.Cut(string(example), "func.func @main")
	run := exec.CommandContext(b.Context(), testenv.Command(b), "run", "-")
	run.Stdin = strings.NewReader(functions + fmt.Sprintf(timedMain, b.N))
	run.Env = append(os.Environ(), "CUASYNC_BACKEND=emulator")
	run.Stderr = os.Stderr
	output, err := run.Output()
	if err != nil {
		b.Fatal(err)
	}
	var (
		seconds float64
		matches int
	)
	if _, err := fmt.Sscan(string(output), &seconds, &matches); err != nil || matches != side*side {
		b.Fatalf("the product is wrong: the program printed %q", output)
	}
	b.ReportMetric(seconds*1e9/float64(b.N), "ns/op")
	b.ReportMetric(2*side*side*side*float64(b.N)/seconds/1e9, "GFLOP/s")
}
