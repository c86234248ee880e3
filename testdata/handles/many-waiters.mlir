// Thousands of coroutines wait for one kernel, which ends only when all of them have started. Each
// launches after its wait: a GPU's queue has no room for so many launches behind that kernel.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: 5000

module attributes {gpu.container_module} {
gpu.module @m {
  // Runs until the flag is set. An atomic could undo the host's store, across the bus.
  gpu.func @gate(%flag: memref<1xi32>) kernel {
    %start = memref.extract_aligned_pointer_as_index %flag : memref<1xi32> -> index
    %address = arith.index_cast %start : index to i64
    %zero = arith.constant 0 : i32
    scf.while : () -> () {
      %v = llvm.inline_asm has_side_effects "ld.volatile.u32 $0, [$1];", "=r,l" %address : (i64) -> i32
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
}
func.func private @cuasyncStreamToken(!gpu.async.token) -> !async.token
async.func @waiter(%s: !gpu.async.token, %n: memref<1xi32>) -> !async.token {
  %c1 = arith.constant 1 : index
  %k1 = arith.constant 1 : i32
  %opened = func.call @cuasyncStreamToken(%s) : (!gpu.async.token) -> !async.token
  async.await %opened : !async.token
  %t = gpu.launch_func async [%s] @m::@add blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%n : memref<1xi32>, %k1 : i32)
  %done = func.call @cuasyncStreamToken(%t) : (!gpu.async.token) -> !async.token
  async.await %done : !async.token
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5000 = arith.constant 5000 : index
  %k0 = arith.constant 0 : i32
  %k1 = arith.constant 1 : i32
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
  %group = async.create_group %c5000 : !async.group
  scf.for %i = %c0 to %c5000 step %c1 {
    %t = async.call @waiter(%gated, %n) : (!gpu.async.token, memref<1xi32>) -> !async.token
    %rank = async.add_to_group %t, %group : !async.token
  }
  memref.store %k1, %flag[%c0] : memref<1xi32>
  async.await_all %group
  %v = memref.load %n[%c0] : memref<1xi32>
  vector.print %v : i32
  return
}
}
