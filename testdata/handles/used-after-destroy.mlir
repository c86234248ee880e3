// A token is used again after a wait has destroyed its stream, while another stream is busy.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: 123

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
}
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
  %flag = memref.alloc() {alignment = 256} : memref<1xi32>
  %flag_any = memref.cast %flag : memref<1xi32> to memref<*xi32>
  gpu.host_register %flag_any : memref<*xi32>
  memref.store %k0, %flag[%c0] : memref<1xi32>
  %s = gpu.wait async
  %t1 = gpu.launch_func async [%s] @m::@append blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<1xi32>, %k1 : i32)
  gpu.wait [%t1]
  %other = gpu.wait async
  %gated = gpu.launch_func async [%other] @m::@gate blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%flag : memref<1xi32>)
  %t2 = gpu.launch_func async [%t1] @m::@append blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<1xi32>, %k2 : i32)
  %t3 = gpu.launch_func async [%t2] @m::@append blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<1xi32>, %k3 : i32)
  gpu.wait [%t3]
  %v = memref.load %a[%c0] : memref<1xi32>
  vector.print %v : i32
  memref.store %k1, %flag[%c0] : memref<1xi32>
  gpu.wait [%gated]
  return
}
}
