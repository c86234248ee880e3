// Each join makes a stream and leaks the one before it.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: 50000

module attributes {gpu.container_module} {
gpu.module @m {
  gpu.func @add(%a: memref<1xi32>, %n: i32) kernel {
    %c0 = arith.constant 0 : index
    %old = memref.atomic_rmw addi %n, %a[%c0] : (i32, memref<1xi32>) -> i32
    gpu.return
  }
}
func.func @step(%p: !gpu.async.token, %n: memref<1xi32>) -> !gpu.async.token {
  %c1 = arith.constant 1 : index
  %k1 = arith.constant 1 : i32
  %joined = gpu.wait async [%p]
  %q = gpu.launch_func async [%joined] @m::@add blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%n : memref<1xi32>, %k1 : i32)
  return %q : !gpu.async.token
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c50000 = arith.constant 50000 : index
  %k0 = arith.constant 0 : i32
  %n = memref.alloc() {alignment = 256} : memref<1xi32>
  %n_any = memref.cast %n : memref<1xi32> to memref<*xi32>
  gpu.host_register %n_any : memref<*xi32>
  memref.store %k0, %n[%c0] : memref<1xi32>
  %first = gpu.wait async
  %last = scf.for %i = %c0 to %c50000 step %c1 iter_args(%p = %first) -> !gpu.async.token {
    %q = func.call @step(%p, %n) : (!gpu.async.token, memref<1xi32>) -> !gpu.async.token
    scf.yield %q : !gpu.async.token
  }
  gpu.wait [%last]
  %v = memref.load %n[%c0] : memref<1xi32>
  vector.print %v : i32
  return
}
}
