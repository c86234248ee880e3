package e2e

import (
	"strings"
	"testing"
)

const (
	addTensors = `func.func @add(%a: tensor<?x3xf32>, %b: tensor<?x3xf32>) -> tensor<?x3xf32> {
		%sum = arith.addf %a, %b : tensor<?x3xf32>
		return %sum : tensor<?x3xf32> }`
	scaleInPlace = `func.func @scale(%k: i32, %m: memref<?xi32, strided<[?], offset: ?>>) {
		linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%m : memref<?xi32, strided<[?], offset: ?>>) {
		^bb0(%x: i32):
		%y = arith.muli %x, %k : i32
		linalg.yield %y : i32 }
		return }`
	twice = `func.func @twice(%x: i32) -> i32 {
		%t, %v = async.execute -> !async.value<i32> { %y = arith.addi %x, %x : i32
		async.yield %y : i32 }
		%r = async.await %v : !async.value<i32>
		return %r : i32 }`
)

// identity returns a function that gives back its arguments.
func identity(types ...string) string {
	var arguments, names []string
	for i, kind := range types {
		names = append(names, "%"+string(rune('a'+i)))
		arguments = append(arguments, names[i]+": "+kind)
	}
	list := strings.Join(types, ", ")
	return "func.func @same(" + strings.Join(arguments, ", ") + ") -> (" + list + ") { return " + strings.Join(names, ", ") + " : " + list + " }"
}

func TestCommandData(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ name, program, script, want string }{
		{
			"through files", addTensors,
			`cuasync run p.mlir --input '2x3xf32=[1 2 3][4 5 6]' --input 2x3xf32=0.5 --output 'a b.npy'
			 cuasync run p.mlir --input 'a b.npy' --input '@a b.npy' --expect '2x3xf32=3 5 7 9 11 13.001'
			 cuasync run p.mlir --input 0x3xf32= --input 0x3xf32=`,
			"2x3xf32=[3 5 7][9 11 13]\n0x3xf32=\n",
		},
		{
			"a wrong result", addTensors,
			`cuasync run p.mlir --input 1x3xf32=1 --input 1x3xf32=1 --expect 1x3xf32=2,2.1,3 -o a.npy || echo $?
			 cuasync run p.mlir --input 1x3xf32=1 --input 1x3xf32=1 --expect 1x3xf32=2.1 -o a.npy --tolerance 0.05`,
			"cuasync: result 1 of @add is wrong: 2 of 3 elements differ; the one at [0 1] is 2, but 2.1 is expected\n1\n",
		},
		{
			"wrong inputs", addTensors,
			`cuasync run p.mlir --input 1x3xf32=1 --input 3x1xf32=1 || cuasync run p.mlir --input 1x3xf64=1 --input 1x3xf32=1 ||
			 cuasync run p.mlir --input 1x3xf32=1 || cuasync run p.mlir --input ./p.mlir --input 1 || echo $?`,
			"cuasync: argument 2 of @add is tensor<?x3xf32>, but --input 3x1xf32=1 is 3x1xf32\n" +
				"cuasync: argument 1 of @add is tensor<?x3xf32>, but --input 1x3xf64=1 is 1x3xf64\n" +
				"cuasync: @add takes (tensor<?x3xf32>, tensor<?x3xf32>), so it needs 2 --input, not 1\n" +
				"cuasync: --input ./p.mlir, for argument 1 of @add: it is not a NumPy .npy file\n1\n",
		},
		{
			"every sort of type", identity("i1", "index", "f16", "tensor<2xbf16>", "tensor<2xui8>", "memref<1xcomplex<f64>>", "tensor<f64>", "tensor<3xi1>"),
			`cuasync run p.mlir --input true --input -7 --input f16=0.5 --input 1.5 --input 2xui8=1,255 --input 1+2i --input 0.1 --input 1,0,1`,
			"i1=1\nindex=-7\nf16=0.5\n2xbf16=1.5 1.5\n2xui8=1 255\n1xcomplex<f64>=(1+2i)\nf64=0.1\n3xi1=1 0 1\n",
		},
		{
			"memrefs that are written, afresh in each call", scaleInPlace, `cuasync run p.mlir --input 3 --input 2xi32=1,2 --repeat 3`,
			"2xi32=3 6\n3 calls: median ... ms, quartiles ... ms to ... ms, range ... ms to ... ms\n",
		},
		{
			"a memref that a kernel writes",
			strings.Replace(inKernel("memref.store %j, %m[%g] : memref<2xindex>"), "@main()", "@main(%m: memref<2xindex>)", 1),
			`CUASYNC_CHECKS=strict cuasync run p.mlir --input 9`, "2xindex=1 9\n",
		},
		{
			"an async function", "async.func @f(%x: f32) -> (!async.token, !async.value<f32>) { async.return %x : f32 }",
			`cuasync run p.mlir --input 2.5`, "f32=2.5\n",
		},
		{
			"large weights", `func.func @f(%i: index) -> (i16, f32) {
				%a = arith.constant dense<"0x` + strings.Repeat("0100", 40000) + `225C"> : tensor<40001xi16>
				%b = arith.constant dense_resource<b> : tensor<40001xf32>
				%x = tensor.extract %a[%i] : tensor<40001xi16>
				%y = tensor.extract %b[%i] : tensor<40001xf32>
				return %x, %y : i16, f32 }
				{-# dialect_resources: { builtin: { b: "0x04000000` + strings.Repeat("0000803F", 40000) + `00000040" } } #-}`,
			`cuasync run p.mlir --input 1; cuasync run p.mlir --input 40000`, "i16=1\nf32=1\ni16=23586\nf32=2\n",
		},
		{
			"an async function on tensors", "async.func @f(%x: tensor<?xi8>) -> !async.value<tensor<?xi8>> { %y = arith.addi %x, %x : tensor<?xi8>\n async.return %y : tensor<?xi8> }",
			`cuasync run p.mlir --input '2xi8=1 2'; cuasync run p.mlir --input x.npz || true`,
			"2xi8=2 4\ncuasync: --input x.npz, for argument 1 of @f: an .npz file holds several arrays; save the one that is meant with numpy.save\n",
		},
		{"a tensor without inputs", "func.func @main() -> tensor<2xi8> { %x = arith.constant dense<[1, -1]> : tensor<2xi8>\n return %x : tensor<2xi8> }", `cuasync run p.mlir`, "2xi8=1 -1\n"},
		{
			"a function that ends the program", "func.func private @exit(i32)\nfunc.func @f(%x: i32) { call @exit(%x) : (i32) -> ()\n return }",
			`cuasync run p.mlir --input 5 || echo $?; cuasync run p.mlir --input 0 || echo $?`, "5\ncuasync: the program ended before @f returned\n1\n",
		},
		{
			"a main in C, with arguments", twice,
			`echo '#include <stdlib.h>
			 int _mlir_ciface_twice(int); int main(int n, char **words) { return _mlir_ciface_twice(atoi(words[n - 1])); }' >main.c
			 cuasync run p.mlir --link main.c -- --chip 21 || echo $?`, "42\n",
		},
		{
			"a library and objects", twice,
			`echo 'int twice(int), again(int); int main(void) { return again(twice(10)); }' >main.c
			 cuasync build p.mlir --shared -o libtwice.so; sed s/twice/again/ p.mlir | cuasync build --shared -o libagain.so
			 cc main.c ./libtwice.so ./libagain.so -o a; ./a || echo $?
			 cuasync build p.mlir --object -o twice.o; sed s/twice/again/ p.mlir | cuasync run --link twice.o --link main.c || echo $?`, "40\n40\n",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			expectPattern(t, useCommand(t, test.program, test.script), test.want)
		})
	}
}

// countingTools makes a prefix whose mlir-opt adds a line to the file starts when it is
// given a module.
const countingTools = `mkdir -p llvm/bin; ln -s "$LLVM/lib" llvm; ln -s "$LLVM"/bin/{mlir-translate,opt,llc} llvm/bin; touch starts
	printf '#!/bin/bash\ntee >(read -n1 && echo >>"%s/starts") | "%s/bin/mlir-opt" "$@"\n' "$PWD" "$LLVM" >llvm/bin/mlir-opt
	chmod +x llvm/bin/mlir-opt; export LLVM=$PWD/llvm CUASYNC_CACHE=$PWD/cache
	run() { local before=$(wc -l <starts); cuasync run p.mlir "$@"; [ $(wc -l <starts) = $before ] && echo cached || echo built; }
	`

func TestCommandCache(t *testing.T) {
	t.Parallel()
	program := "func.func private @number() -> i32\n" + inMain("%x = call @number() : () -> i32", "vector.print %x : i32")
	got := useCommand(t, program, countingTools+`
		printf '#include "n.h"\nint number(void) { return N; }' >n.c; echo '#define N 1' >n.h
		run --link n.c; run --link n.c
		echo '#define N 2' >n.h; run --link n.c
		run --link n.c -O1
		echo >>llvm/bin/mlir-opt; run --link n.c
		for entry in cache/programs/*; do echo damage >>$entry; done; run --link n.c`)
	expect(t, strings.Join(strings.Fields(got), " "), "1 built 1 cached 2 built 2 built 2 built 2 built")
}

// TestCommandSeesLinkedObjects changes an object that is linked under an odd name, or through another file.
func TestCommandSeesLinkedObjects(t *testing.T) {
	t.Parallel()
	program := "func.func private @number() -> i32\n" + inMain("%x = call @number() : () -> i32", "vector.print %x : i32")
	got := useCommand(t, program, `echo 'INPUT(n.sort.o)' >script.ld
		for n in 1 2; do
			echo "int number(void) { return $n; }" >n.c; cc -c n.c -o n.sort.o; touch -d 2020-01-01 n.sort.o; ar rcsT thin.a n.sort.o
			for file in n.sort.o thin.a script.ld; do CUASYNC_CACHE=$PWD/cache cuasync run p.mlir --link $file; done
		done`)
	expect(t, got, "1\n1\n1\n2\n2\n2\n")
}

// TestCommandDiesBySignal stops the command while its C compiler runs.
func TestCommandDiesBySignal(t *testing.T) {
	t.Parallel()
	got := useCommand(t, printSeven, `mkdir tmp
		printf '#!/bin/sh\ntouch "$TMPDIR/left"; kill -$SIGNAL $PPID; exec sleep 600\n' >cc; chmod +x cc
		for signal in HUP INT TERM; do
			SIGNAL=$signal CC=./cc TMPDIR=$PWD/tmp python3 -c 'import subprocess; print(subprocess.run(["env", "--default-signal", "cuasync", "run", "p.mlir"]).returncode)'
		done; ls tmp`)
	expect(t, got, "-1\n-2\n-15\n")
}
