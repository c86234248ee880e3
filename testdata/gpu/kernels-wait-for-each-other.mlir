// A kernel runs until one on a later stream lets it end, with many leaked streams in between.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: 500

module attributes {gpu.container_module} {
gpu.module @m {
  // Runs until the flag is set.
  gpu.func @gate(%flag: memref<1xi32>) kernel {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0 : i32
    scf.while : () -> () {
      %v = memref.atomic_rmw addi %zero, %flag[%c0] : (i32, memref<1xi32>) -> i32
      %shut = arith.cmpi eq, %v, %zero : i32
      scf.condition(%shut)
    } do {
      scf.yield
    }
    gpu.return
  }
  gpu.func @add(%a: memref<1xi32>, %n: i32) kernel {
    %c0 = arith.constant 0 : index
    %old = memref.atomic_rmw addi %n, %a[%c0] : (i32, memref<1xi32>) -> i32
    gpu.return
  }
  gpu.func @until(%n: memref<1xi32>, %goal: i32) kernel {
    %c0 = arith.constant 0 : index
    %zero = arith.constant 0 : i32
    scf.while : () -> () {
      %v = memref.atomic_rmw addi %zero, %n[%c0] : (i32, memref<1xi32>) -> i32
      %short = arith.cmpi slt, %v, %goal : i32
      scf.condition(%short)
    } do {
      scf.yield
    }
    gpu.return
  }
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c500 = arith.constant 500 : index
  %k0 = arith.constant 0 : i32
  %k1 = arith.constant 1 : i32
  %k500 = arith.constant 500 : i32
  %n = memref.alloc() {alignment = 256} : memref<1xi32>
  %n_any = memref.cast %n : memref<1xi32> to memref<*xi32>
  gpu.host_register %n_any : memref<*xi32>
  memref.store %k0, %n[%c0] : memref<1xi32>
  %flag = memref.alloc() {alignment = 256} : memref<1xi32>
  %flag_any = memref.cast %flag : memref<1xi32> to memref<*xi32>
  gpu.host_register %flag_any : memref<*xi32>
  memref.store %k0, %flag[%c0] : memref<1xi32>
  %s = gpu.wait async
  %gated = gpu.launch_func async [%s] @m::@gate blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%flag : memref<1xi32>)
  scf.for %i = %c0 to %c500 step %c1 {
    %fork = gpu.wait async [%gated]
    %t = gpu.launch_func async [%fork] @m::@add blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
        args(%n : memref<1xi32>, %k1 : i32)
  }
  gpu.launch_func @m::@add blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%flag : memref<1xi32>, %k1 : i32)
  %all = gpu.wait async
  %counted = gpu.launch_func async [%all] @m::@until blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%n : memref<1xi32>, %k500 : i32)
  gpu.wait [%counted]
  %v = memref.load %n[%c0] : memref<1xi32>
  vector.print %v : i32
  return
}
}
