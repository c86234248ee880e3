// More tasks than there may be threads each make a synchronous launch.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: 10000

module attributes {gpu.container_module} {
gpu.module @m {
  gpu.func @add(%a: memref<1xi32>, %n: i32) kernel {
    %c0 = arith.constant 0 : index
    %old = memref.atomic_rmw addi %n, %a[%c0] : (i32, memref<1xi32>) -> i32
    gpu.return
  }
}
func.func @count(%n: memref<1xi32>) {
  %c1 = arith.constant 1 : index
  %k1 = arith.constant 1 : i32
  gpu.launch_func @m::@add blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%n : memref<1xi32>, %k1 : i32)
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c10000 = arith.constant 10000 : index
  %k0 = arith.constant 0 : i32
  %n = memref.alloc() {alignment = 256} : memref<1xi32>
  %n_any = memref.cast %n : memref<1xi32> to memref<*xi32>
  gpu.host_register %n_any : memref<*xi32>
  memref.store %k0, %n[%c0] : memref<1xi32>
  %group = async.create_group %c10000 : !async.group
  scf.for %i = %c0 to %c10000 step %c1 {
    %t = async.execute {
      func.call @count(%n) : (memref<1xi32>) -> ()
      async.yield
    }
    %rank = async.add_to_group %t, %group : !async.token
  }
  async.await_all %group
  %v = memref.load %n[%c0] : memref<1xi32>
  vector.print %v : i32
  return
}
}
