package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cuasync/cuasync/internal/test/testenv"
)

// useCommand runs a script in a new folder that holds the program as p.mlir, and
// returns all that the script printed.
func useCommand(t *testing.T, program, script string, env ...string) string {
	t.Helper()
	folder := t.TempDir()
	writeFile(t, filepath.Join(folder, "p.mlir"), program)
	return shell(t, folder, "exec 2>&1\n"+script,
		append(env, onPath(filepath.Dir(testenv.Command(t))), "LLVM="+testenv.LLVM(t))...)
}

// inMain returns a program with the lines as its main function, from line 2.
func inMain(lines ...string) string {
	return "func.func @main() {\n" + strings.Join(lines, "\n") + "\nreturn\n}\n"
}

const launchHead = "gpu.launch blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) {"

func inKernel(lines ...string) string {
	return inMain("%n = arith.constant 1 : index",
		launchHead,
		strings.Join(lines, "\n"), "gpu.terminator }")
}

// asyncMain returns an async main function that runs the lines after it has awaited a task.
func asyncMain(results string, lines ...string) string {
	return "async.func @main(%count: i32, %words: !llvm.ptr) -> " + results + " {\n" +
		"%task = async.execute { async.yield }\nasync.await %task : !async.token\n" + strings.Join(lines, "\n") + "\n}\n"
}

// manyKernels returns a program whose kernels each add their number to a sum, which it prints.
func manyKernels(count int) string {
	lines := []string{"%n = arith.constant 1 : index", "%zero = arith.constant 0 : i32", "%sum = gpu.alloc host_shared () : memref<i32>", "memref.store %zero, %sum[] : memref<i32>"}
	for i := range count {
		lines = append(lines, launchHead, fmt.Sprintf("%%x = arith.constant %d : i32", i), "%old = memref.atomic_rmw addi %x, %sum[] : (i32, memref<i32>) -> i32", "gpu.terminator }")
	}
	return inMain(append(lines, "%total = memref.load %sum[] : memref<i32>", "vector.print %total : i32")...)
}

// manyBranches returns a program that makes count tensors, and behind a branch of cf prints the
// element of each whose number is a multiple of 20.
func manyBranches(count int, encoding string) string {
	lines := []string{"%p = memref.get_global @period : memref<i32>", "%period = memref.load %p[] : memref<i32>", "%none = arith.constant 0 : i32"}
	for i := range count {
		lines = append(lines, strings.ReplaceAll(`%x# = arith.constant # : i32
			%t# = call @make(%x#) : (i32) -> !t
			%rest# = arith.remui %x#, %period : i32
			%due# = arith.cmpi eq, %rest#, %none : i32
			cf.cond_br %due#, ^show#, ^next#
			^show#: call @show(%t#) : (!t) -> ()
			cf.br ^next#
			^next#:`, "#", fmt.Sprint(i+1)))
	}
	return "!t = tensor<2xi32" + encoding + `>
		memref.global @period : memref<i32> = dense<20>
		func.func private @make(%x: i32) -> !t {
			%dense = tensor.splat %x : tensor<2xi32>
			%t = sparse_tensor.convert %dense : tensor<2xi32> to !t
			return %t : !t
		}
		func.func private @show(%t: !t) {
			%dense = sparse_tensor.convert %t : !t to tensor<2xi32>
			%first = arith.constant 0 : index
			%x = tensor.extract %dense[%first] : tensor<2xi32>
			vector.print %x : i32
			return
		}
		` + inMain(lines...)
}

var printSeven = inMain("%x = arith.constant 7 : i32", "vector.print %x : i32")

func example(t *testing.T) string {
	return readFile(t, filepath.Join(testenv.Root(t), "examples/pipeline.mlir"))
}

func TestCommand(t *testing.T) {
	t.Parallel()
	const status = "func.func @%s() -> i32 { %x = arith.constant 3 : i32\n vector.print %x : i32\n return %x : i32 }\n"
	named := func(name string) string { return strings.Replace(status, "%s", name, 1) }
	for _, test := range []struct{ name, program, script, want string }{
		{"standard input", printSeven, `cuasync run <p.mlir; cuasync run - <p.mlir`, "7\n7\n"},
		{"exit status", named("main"), `cuasync run p.mlir || echo $?`, "3\n3\n"},
		{"the only function", named("a"), `cuasync run p.mlir || true`, "3\n"},
		{"the only plain function", named("a") + "async.func @b() -> !async.token { async.return }", `cuasync run p.mlir || true`, "3\n"},
		{"a named entry", named(`"a.b c"`) + printSeven, `cuasync run p.mlir --entry 'a.b c' || true`, "3\n"},
		{
			"arguments", "func.func @main(%count: i32, %words: !llvm.ptr) -> i32 { return %count : i32 }",
			`cuasync run p.mlir || echo $?; cuasync build p.mlir -o p; ./p a b || echo $?`, "1\n3\n",
		},
		{"an async entry", asyncMain("!async.token", "vector.print %count : i32", "async.return"), `cuasync run p.mlir`, "1\n"},
		{
			"an async entry's status", asyncMain("(!async.token, !async.value<i32>)", "async.return %count : i32"),
			`cuasync lower p.mlir | cuasync build -o p; ./p a b || echo $?`, "3\n",
		},
		{
			"an async entry that fails", asyncMain("!async.token", "%no = arith.constant false", `cf.assert %no, "broken"`, "async.return"),
			`ulimit -c 0; { cuasync run p.mlir >out || echo $?; } 2>/dev/null; cat out`, "134\nAwaited async operand is in error state\n",
		},
		{
			"the only async function", `async.func @"a b"() -> !async.value<f32> { %x = arith.constant 1.5 : f32` + "\n async.return %x : f32 }",
			`cuasync run p.mlir; cuasync run p.mlir -e 'a b'`, "1.500000e+00\n1.500000e+00\n",
		},
		{"a float result", "func.func @main() -> f32 { %x = arith.constant 1.5 : f32\n return %x : f32 }", `cuasync run p.mlir`, "1.500000e+00\n"},
		{
			"output before a failed assertion",
			inMain("%no = arith.constant false", "vector.print %no : i1", `cf.assert %no, "broken"`),
			`ulimit -c 0; { cuasync run p.mlir >out || echo $?; } 2>/dev/null; cat out`, "134\n0\nbroken\n",
		},
		{
			"the program's own input",
			"func.func private @getchar() -> i32\n" + inMain("%x = call @getchar() : () -> i32", "vector.print %x : i32"),
			`echo A | cuasync run p.mlir`, "65\n",
		},
		{
			"another file linked",
			"func.func private @five() -> i32\n" + inMain("%x = call @five() : () -> i32", "vector.print %x : i32"),
			`echo 'int five(void) { return 5; }' >five.c; cuasync run p.mlir --link five.c`, "5\n",
		},
		{"build", example(t), `cuasync build p.mlir -O0 -o 'a program'; rm p.mlir; './a program'`, pipelineOutput},
		{"already lowered", example(t), `cuasync lower p.mlir | cuasync run`, pipelineOutput},
		{
			"the pipeline", example(t),
			`"$LLVM/bin/mlir-opt" p.mlir --pass-pipeline="$(cuasync lower --pipeline p.mlir)" -o q.mlir
			 cuasync lower --pipeline q.mlir; cuasync run q.mlir`,
			"builtin.module()\n" + pipelineOutput,
		},
		{
			"an inlined kernel",
			"func.func @outer() { call @main() : () -> ()\n return }\n" + inKernel(`gpu.printf "inlined"`),
			`"$LLVM/bin/mlir-opt" p.mlir --inline --mlir-print-debuginfo | cuasync run -e outer`, "inlined",
		},
		{
			"a warp region in an async function",
			strings.NewReplacer("func.func @main()", "async.func @main() -> !async.token", "return", "async.return").Replace(
				inKernel("gpu.warp_execute_on_lane_0(%g)[32] {", `gpu.printf "lane 0" }`)),
			`cuasync run p.mlir`, "lane 0",
		},
		{
			"strings that look like code",
			inKernel(`gpu.printf "callsite(#loc1 at #loc2) memref<f32, 1> callee = @__nv_expf tensor<1xf32> !async.token %%x"`),
			`CUDA_ROOT=/nowhere cuasync run p.mlir`, "callsite(#loc1 at #loc2) memref<f32, 1> callee = @__nv_expf tensor<1xf32> !async.token %x",
		},
		{
			"unknown locations", "func.func @f() { return loc(unknown) }\n" + inMain("call @f() : () -> () loc(unknown)", `call @f() : () -> () loc("a name")`, `vector.print str "ran" loc(unknown)`),
			`cuasync run p.mlir`, "ran",
		},
		{"kernels that share modules", manyKernels(70), `cuasync lower p.mlir | grep -c gpu.binary; cuasync run p.mlir`, "2\n2415\n"},
		{
			"an affine loop that carries a tensor",
			inMain("%x = arith.constant dense<1> : tensor<i32>", "%last = affine.for %i = 0 to 3 iter_args(%t = %x) -> tensor<i32> {",
				"%u = arith.addi %t, %t : tensor<i32>", "affine.yield %u : tensor<i32> }", "%y = tensor.extract %last[] : tensor<i32>", "vector.print %y : i32"),
			`cuasync run p.mlir`, "8\n",
		},
		{
			"a library leaves its caller's sparse tensor alone",
			"!s = tensor<4xf32, #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>>\n" +
				"func.func @f(%c: i1, %a: !s, %b: !s) -> index {\n%t = scf.if %c -> !s { scf.yield %a : !s } else { scf.yield %b : !s }\n" +
				"%n = sparse_tensor.number_of_entries %t : !s\nreturn %n : index }",
			`cuasync lower p.mlir >out; grep -c 'call @free' out || true; sed 's/func.func/& private/' p.mlir | cuasync lower | grep -q 'call @free' && echo private`,
			"0\nprivate\n",
		},
		{"tensors among many branches", strings.ReplaceAll(manyBranches(60, ""), "sparse_tensor.convert", "tensor.cast"), `cuasync run p.mlir`, "20\n40\n60\n"},
		{
			"sparse tensors among many branches", manyBranches(60, ", #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>"),
			`cuasync run p.mlir`, "20\n40\n60\n",
		},
		{"bytecode", printSeven, `"$LLVM/bin/mlir-opt" p.mlir --emit-bytecode | cuasync run`, "7\n"},
		{
			"a file from Windows", "\uFEFF// größe\r\n" + strings.ReplaceAll(example(t), "\n", "\r\n"),
			`mv p.mlir 'größe "1", $(x).mlir'; cuasync run größe*`, pipelineOutput,
		},
		{"UTF-16", printSeven, `iconv -t UTF-16 p.mlir | cuasync run`, "7\n"},
		{"the chip", example(t), `cuasync lower --chip sm_86 p.mlir | grep -o 'target sm_[0-9]*'`, "target sm_86\n"},
		{"nothing left behind", printSeven, `mkdir tmp; TMPDIR=$PWD/tmp cuasync run p.mlir; ls tmp`, "7\n"},
		{"a source that is not overwritten", printSeven, `cuasync build p.mlir -o ./p.mlir 2>/dev/null || cuasync run p.mlir`, "7\n"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			expect(t, useCommand(t, test.program, test.script), test.want)
		})
	}
}

// expectPattern checks text against a pattern in which ... stands for anything.
func expectPattern(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\.\.\.`, ".*") + `$`).MatchString(got) {
		t.Errorf("printed\n%s\nwant\n%s", got, pattern)
	}
}

func TestCommandExplains(t *testing.T) {
	t.Parallel()
	const run, hint = "cuasync run p.mlir", "  --verbose shows the tool's own output\n"
	crash := inMain(
		"%m = gpu.alloc () : memref<4xcomplex<f32>>",
		"%z = complex.constant [1.0 : f32, 1.0 : f32] : complex<f32>",
		"gpu.memset %m, %z : memref<4xcomplex<f32>>, complex<f32>",
		"gpu.dealloc %m : memref<4xcomplex<f32>>")
	for _, test := range []struct{ name, program, command, want string }{
		{"a syntax error", inMain("%x = arith.nonsense"), run, "p.mlir:2:6: parsing failed: ...\n  2 | %x = arith.nonsense\n" + hint + "1"},
		{
			"a crash", crash, run,
			"p.mlir:4:1: pass gpu-to-llvm failed: mlir-opt crashed (segmentation fault), at 'gpu.memset'\n" +
				"  4 | gpu.memset %m, %z : memref<4xcomplex<f32>>, complex<f32>\n" +
				"  cause: MLIR lowers gpu.memset only for contiguous memrefs of 16- or 32-bit integers or floats; fill the buffer in a kernel\n" + hint + "1",
		},
		{"raw output on request", crash, run + " --verbose", "p.mlir:4:1: ...--pass-pipeline=...Stack dump:...1"},
		{
			"an operation left behind", inMain("%x = gpu.thread_id x", "vector.print %x : index"), run,
			"p.mlir:2:6: pass convert-to-llvm left 'gpu.thread_id' unlowered\n  2 | ...cause: ...move it into a kernel\n1",
		},
		{
			"buffers that cannot be freed",
			"func.func @main(%c: i1) -> tensor<1xf32> { %e = tensor.empty() : tensor<1xf32>\nllvm.cond_br %c, ^a, ^b\n^a: llvm.br ^b\n^b: return %e : tensor<1xf32> }",
			"cuasync lower p.mlir", "p.mlir:2:1: pass ownership-based-buffer-deallocation failed: ...cause: ...scf.if\n...1",
		},
		{
			"a sparse tensor in an async value", "#s = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>\nasync.func private @f(tensor<4xf32, #s>) -> !async.token", run,
			"p.mlir:2:1: 'async.func' takes or gives a sparse tensor\n...cause: ...one buffer...sparse_tensor.convert...1",
		},
		{
			"an unranked tensor in an async value", "async.func private @f() -> !async.value<tensor<*xf32>>", run,
			"p.mlir:1:1: 'async.func' takes or gives an unranked tensor\n...cause: ...known rank...tensor.cast...1",
		},
		{"a memory space", inMain("%m = gpu.alloc () : memref<4xf32, 3>"), run, "p.mlir:2:6: pass gpu-to-llvm failed: ...cause: ...no memory space...1"},
		{
			"shared memory of a dynamic size", inKernel("%m = memref.alloc(%j) : memref<?xf32, #gpu.address_space<workgroup>>"), run,
			"p.mlir:4:6: 'memref.alloc' in a kernel cannot allocate workgroup memory of a dynamic size...gpu.dynamic_shared_memory\n1",
		},
		{
			"a mapping that is not applied", inKernel("scf.forall (%x) in (4) {} {mapping = [#gpu.thread<x>]}"), run,
			"p.mlir:4:1: 'scf.forall' in a kernel has a mapping that nothing applied\n...1",
		},
		{
			"a tiny float", "func.func @main(%x: f32) -> f8E5M2 { %y = arith.truncf %x : f32 to f8E5M2\n return %y : f8E5M2 }", run,
			"p.mlir:1:43: pass convert-to-llvm left 'arith.truncf' unlowered...cause: ...f16 or bf16\n1",
		},
		{
			"a float in a generic atomic",
			inMain("%m = memref.alloca() : memref<f32>", "%x = memref.generic_atomic_rmw %m[] : memref<f32> { ^bb0(%y: f32):", "memref.atomic_yield %y : f32 }"),
			run, "p.mlir:3:6: ...cause: ...only for integers...1",
		},
		{
			"a power in a kernel module", "gpu.module @m { gpu.func @f(%x: i32) -> i32 { %y = math.ipowi %x, %x : i32\n gpu.return %y : i32 } }",
			run, "p.mlir:1:52: ...cause: ...as a gpu.launch...1",
		},
		{"a nested entry", "module { module { func.func @main() { return } } }", run, "p.mlir:1:19: the entry function @main is in a nested module...1"},
		{
			"a GPU token out of an async function",
			"async.func @f() -> !async.value<!gpu.async.token> { %t = gpu.wait async\n async.return %t : !gpu.async.token }",
			run, "p.mlir:...pass gpu-to-llvm failed: ...cause: ...cuasyncStreamToken...1",
		},
		{"printing in a kernel", inKernel("vector.print %g : index"), run, "p.mlir:4:1: ...cause: ...use gpu.printf...1"},
		{"an old chip", inKernel("%x = gpu.cluster_id x", `gpu.printf "%d", %x : index`), run + " --chip sm_80", "p.mlir:4:6: ...sm_80 lacks...1"},
		{
			"an undefined function", inMain("call @nowhere() : () -> ()") + "func.func private @nowhere()", run,
			"p.mlir:2:1: no library defines nowhere\n...--link...1",
		},
		{"no entry", "func.func @a() { return }\nfunc.func @b() { return }", run, "p.mlir: there is no function @main to start at; give --entry one of a, b\n1"},
		{"an entry with arguments", "func.func @main(%x: f32) { return }", "cuasync build p.mlir -o p", "p.mlir:1:1: the entry function @main must take no arguments...1"},
		{"gpu.printf without its comma", inKernel(`gpu.printf "%d" %g : index`), run, "p.mlir:4:...cause: ...a comma follows the format...1"},
		{"the old name of to_buffer", inMain("%m = bufferization.to_memref %t : memref<4xf32>"), run, "p.mlir:2:...cause: ...bufferization.to_buffer...1"},
		{
			"an operation that MLIR cannot bufferize", "func.func @f(%g: () -> tensor<1xf32>) {\n%t = func.call_indirect %g() : () -> tensor<1xf32>\nreturn }",
			"cuasync lower p.mlir", "p.mlir:2:...cause: ...give it memrefs...1",
		},
		{"a file over the limit", "", "truncate -s 1T p.mlir; (ulimit -d 500000; " + run + ")", "p.mlir is larger than the limit of 1024 MiB\n1"},
		{"no file", "", "cuasync run q.mlir", "open q.mlir: no such file or directory\n1"},
		{"no MLIR", printSeven, "LLVM=/nowhere " + run, "LLVM is set, but /nowhere/bin/mlir-opt is missing: ...apt install...1"},
		{"no output", printSeven, "cuasync build p.mlir", "name the file to write with -o FILE\n2"},
		{"a bad chip", printSeven, run + " --chip 'x},y'", `--chip is "x},y"; ...2`},
		{"a bad CPU", printSeven, run + " --cpu fast", `LLVM knows no CPU named "fast"; ...1`},
		{"an executable on standard output", printSeven, "cuasync build p.mlir -o -", "name the file to write with -o FILE\n2"},
		{"a bad flag", printSeven, run + " --fast", "unknown flag: --fast; see cuasync help run\n2"},
		{"a bad command", "", "cuasync walk", `"walk" is not a command...doctor...2`},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			expectPattern(t, useCommand(t, test.program, test.command+` || printf $?`), "cuasync: "+test.want)
		})
	}
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	expectPattern(t, useCommand(t, "", "cuasync doctor"), "...back end    emulator\ndevice 0 ...MLIR        22...")
	expectPattern(t, useCommand(t, "", "cuasync doctor", testenv.DriverEnv(t)...), "...libcuda.so.1 for CUDA 1...back end    cuda\ndevice 0 ...")
	expectPattern(t, useCommand(t, "", "LLVM=/nowhere CUDA_ROOT=/nowhere CC=nowhere cuasync doctor || printf $?"),
		"...apt install mlir-22-tools...install gcc...cuda-nvvm-tools...fixed: MLIR, C compiler\n1")
}
