// With CUASYNC_ON_ERROR=continue a bad launch is reported and skipped.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | env CUASYNC_ON_ERROR=continue mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils 2>&1 \
// RUN: | FileCheck %s

// CHECK: cuasync: launching kernel append {{.*}} x size is 2048
// CHECK-NEXT: {{^}}13{{$}}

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
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2048 = arith.constant 2048 : index
  %k0 = arith.constant 0 : i32
  %k1 = arith.constant 1 : i32
  %k2 = arith.constant 2 : i32
  %k3 = arith.constant 3 : i32
  %a = gpu.alloc host_shared () : memref<1xi32>
  memref.store %k0, %a[%c0] : memref<1xi32>
  gpu.launch_func @m::@append blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<1xi32>, %k1 : i32)
  gpu.launch_func @m::@append blocks in (%c1, %c1, %c1) threads in (%c2048, %c1, %c1)
      args(%a : memref<1xi32>, %k2 : i32)
  gpu.launch_func @m::@append blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<1xi32>, %k3 : i32)
  %v = memref.load %a[%c0] : memref<1xi32>
  vector.print %v : i32
  return
}
}
