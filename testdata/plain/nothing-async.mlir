// The async lowering declares the runtime's functions even where nothing calls them.

// RUN: mlir-opt %s -async-to-async-runtime -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -convert-vector-to-llvm -convert-to-llvm -reconcile-unrealized-casts \
// RUN: | mlir-runner -O0 --entry-point-result=void --shared-libs=%mlir_async_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: 42

func.func @main() {
  %six = arith.constant 6 : i32
  %seven = arith.constant 7 : i32
  %product = arith.muli %six, %seven : i32
  vector.print %product : i32
  return
}
