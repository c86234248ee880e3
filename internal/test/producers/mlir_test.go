package producers

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

type binaryFunc = func(x, y float64) float64

func unary(f func(float64) float64) binaryFunc { return func(x, _ float64) float64 { return f(x) } }

// operations are MLIR's, on %x and %y, with their meanings.
var operations = map[string]binaryFunc{
	"math.exp %x": unary(math.Exp), "math.exp2 %x": unary(math.Exp2), "math.expm1 %x": unary(math.Expm1),
	"math.log %x": unary(math.Log), "math.log10 %x": unary(math.Log10), "math.log1p %x": unary(math.Log1p),
	"math.sin %x": unary(math.Sin), "math.cos %x": unary(math.Cos), "math.tan %x": unary(math.Tan),
	"math.asin %x": unary(math.Asin), "math.acos %x": unary(math.Acos), "math.atan %x": unary(math.Atan),
	"math.sinh %x": unary(math.Sinh), "math.cosh %x": unary(math.Cosh), "math.tanh %x": unary(math.Tanh),
	"math.asinh %x": unary(math.Asinh), "math.acosh %x": unary(math.Acosh), "math.atanh %x": unary(math.Atanh),
	"math.erf %x": unary(math.Erf), "math.erfc %x": unary(math.Erfc), "math.cbrt %x": unary(math.Cbrt),
	"math.sqrt %x": unary(math.Sqrt), "math.absf %x": unary(math.Abs), "math.floor %x": unary(math.Floor),
	"math.ceil %x": unary(math.Ceil), "math.round %x": unary(math.Round), "math.roundeven %x": unary(math.RoundToEven),
	"math.powf %x, %y": math.Pow, "math.atan2 %x, %y": math.Atan2, "math.copysign %x, %y": math.Copysign,
	"arith.remf %x, %y": math.Mod, "arith.maximumf %x, %y": math.Max, "arith.minnumf %x, %y": math.Min,
	"math.log2 %x":      func(x, _ float64) float64 { return math.Log(x) / math.Ln2 },
	"math.rsqrt %x":     func(x, _ float64) float64 { return 1 / math.Sqrt(x) },
	"arith.divf %x, %y": func(x, y float64) float64 { return x / y },
}

// mlirKernel computes in TYPE, but reads and writes f64s.
const mlirKernel = `
gpu.func @NAME(%in: !llvm.ptr, %out: !llvm.ptr) kernel {
  %id = gpu.global_id x
  %i = arith.index_cast %id : index to i64
  %px = llvm.getelementptr %in[%i, 0] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<3 x f64>
  %py = llvm.getelementptr %in[%i, 1] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<3 x f64>
  %pz = llvm.getelementptr %out[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
  %wx = llvm.load %px : !llvm.ptr -> f64
  %wy = llvm.load %py : !llvm.ptr -> f64
  %x = NARROW %wx : f64 to TYPE
  %y = NARROW %wy : f64 to TYPE
  %z = OPERATION : TYPE
  %wz = WIDEN %z : TYPE to f64
  llvm.store %wz, %pz : f64, !llvm.ptr
  gpu.return
}`

// tolerances are relative. That of f64 also covers the error of package math.
var tolerances = map[string]float64{"f16": 0x1p-10, "bf16": 0x1p-7, "f32": 0x1p-21, "f64": 0x1p-46}

func kernelName(operation, t string) string {
	name, _, _ := strings.Cut(operation, " ")
	return strings.ReplaceAll(name, ".", "_") + "_" + t
}

// lowerToFatbin uses MLIR's default output format, and links libdevice.
func lowerToFatbin(t *testing.T, kernels string) []byte {
	cmd := exec.Command(testenv.LLVMTool(t, "mlir-opt"), "--pass-pipeline=builtin.module(nvvm-attach-target{chip=sm_80 features=+ptx80},"+
		"gpu.module(convert-gpu-to-nvvm),reconcile-unrealized-casts,gpu-module-to-binary)")
	cmd.Env = append(os.Environ(), "CUDA_ROOT="+testenv.CUDARoot(t))
	cmd.Stdin = strings.NewReader("module attributes {gpu.container_module} { gpu.module @kernels {" + kernels + "}}")
	quoted := regexp.MustCompile(`"(P\\EDU\\BA.*)">]`).FindSubmatch(output(t, cmd))
	if quoted == nil {
		t.Fatal("MLIR made no fatbin")
	}
	return regexp.MustCompile(`\\(\\|..)`).ReplaceAllFunc(quoted[1], func(escape []byte) []byte {
		if b, err := strconv.ParseUint(string(escape[1:]), 16, 8); err == nil {
			return []byte{byte(b)}
		}
		return escape[1:]
	})
}

func TestMLIRWithLibdevice(t *testing.T) {
	t.Parallel()
	var kernels strings.Builder
	for operation := range operations {
		for typ := range tolerances {
			narrow, widen := "arith.truncf", "arith.extf"
			if typ == "f64" {
				narrow, widen = "arith.bitcast", "arith.bitcast"
			}
			fmt.Fprint(&kernels, strings.NewReplacer("NAME", kernelName(operation, typ), "OPERATION", operation,
				"TYPE", typ, "NARROW", narrow, "WIDEN", widen).Replace(mlirKernel))
		}
	}
	g := load(t, lowerToFatbin(t, kernels.String()))

	rng := rand.New(rand.NewPCG(7, 8))
	in := make([]uint64, 3*threads)
	for i := range in {
		in[i] = math.Float64bits(float64(rng.IntN(128)*2-127) / 64) // exact in every type
	}
	for operation, f := range operations {
		for typ, tolerance := range tolerances {
			for i, bits := range g.run(t, kernelName(operation, typ), in) {
				x, y := math.Float64frombits(in[3*i]), math.Float64frombits(in[3*i+1])
				got, want := math.Float64frombits(bits), f(x, y)
				if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > tolerance*math.Abs(want) {
					t.Errorf("%s : %s of %g and %g is %g, want %g", operation, typ, x, y, got, want)
					break
				}
			}
		}
	}
}
