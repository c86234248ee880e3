// A stream waits for a token that the caller completes only later, and a second stream waits
// for a token of the first.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: 0
// CHECK-NEXT: 123

module attributes {gpu.container_module} {
gpu.module @m {
  // Appends a decimal digit, so that the result spells the order of launches.
  gpu.func @append(%a: memref<1xi32>, %digit: i32) kernel {
    %c0 = arith.constant 0 : index
    %ten = arith.constant 10 : i32
    %old = memref.load %a[%c0] : memref<1xi32>
    %shifted = arith.muli %old, %ten : i32
    %new = arith.addi %shifted, %digit : i32
    memref.store %new, %a[%c0] : memref<1xi32>
    gpu.return
  }
}
func.func private @cuasyncStreamToken(!gpu.async.token) -> !async.token
func.func private @cuasyncStreamWaitToken(!gpu.async.token, !async.token)
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k0 = arith.constant 0 : i32
  %k1 = arith.constant 1 : i32
  %k2 = arith.constant 2 : i32
  %k3 = arith.constant 3 : i32
  %a = memref.alloc() {alignment = 256} : memref<1xi32>
  %a_any = memref.cast %a : memref<1xi32> to memref<*xi32>
  gpu.host_register %a_any : memref<*xi32>
  memref.store %k0, %a[%c0] : memref<1xi32>
  %host = async.runtime.create : !async.token
  %s = gpu.wait async
  func.call @cuasyncStreamWaitToken(%s, %host) : (!gpu.async.token, !async.token) -> ()
  %t1 = gpu.launch_func async [%s] @m::@append blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<1xi32>, %k2 : i32)
  %first = func.call @cuasyncStreamToken(%t1) : (!gpu.async.token) -> !async.token
  %u = gpu.wait async
  func.call @cuasyncStreamWaitToken(%u, %first) : (!gpu.async.token, !async.token) -> ()
  %t2 = gpu.launch_func async [%u] @m::@append blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<1xi32>, %k3 : i32)
  %before = memref.load %a[%c0] : memref<1xi32>
  vector.print %before : i32
  memref.store %k1, %a[%c0] : memref<1xi32>
  async.runtime.set_available %host : !async.token
  gpu.wait [%t2]
  %v = memref.load %a[%c0] : memref<1xi32>
  vector.print %v : i32
  return
}
}
