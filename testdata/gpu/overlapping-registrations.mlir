// Views of one buffer are registered: repeated, overlapping and strided.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -expand-strided-metadata -lower-affine \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: 2
// CHECK-NEXT: 2
// CHECK-NEXT: 3
// CHECK-NEXT: 3
// CHECK-NEXT: 2
// CHECK-NEXT: 1
// CHECK-NEXT: 2
// CHECK-NEXT: 0

module attributes {gpu.container_module} {
gpu.module @m {
  gpu.func @bump(%a: memref<?xi32, strided<[?], offset: ?>>) kernel {
    %t = gpu.thread_id x
    %one = arith.constant 1 : i32
    %v = memref.load %a[%t] : memref<?xi32, strided<[?], offset: ?>>
    %w = arith.addi %v, %one : i32
    memref.store %w, %a[%t] : memref<?xi32, strided<[?], offset: ?>>
    gpu.return
  }
}
func.func @use(%h: memref<8xi32>, %offset: index, %size: index, %stride: index) {
  %c1 = arith.constant 1 : index
  %view = memref.subview %h[%offset] [%size] [%stride] : memref<8xi32> to memref<?xi32, strided<[?], offset: ?>>
  %unranked = memref.cast %view : memref<?xi32, strided<[?], offset: ?>> to memref<*xi32>
  gpu.host_register %unranked : memref<*xi32>
  gpu.launch_func @m::@bump blocks in (%c1, %c1, %c1) threads in (%size, %c1, %c1)
      args(%view : memref<?xi32, strided<[?], offset: ?>>)
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c8 = arith.constant 8 : index
  %k0 = arith.constant 0 : i32
  %h = memref.alloc() : memref<8xi32>
  scf.for %i = %c0 to %c8 step %c1 {
    memref.store %k0, %h[%i] : memref<8xi32>
  }
  // Offset, size and stride.
  call @use(%h, %c0, %c4, %c1) : (memref<8xi32>, index, index, index) -> ()
  call @use(%h, %c0, %c4, %c1) : (memref<8xi32>, index, index, index) -> ()
  call @use(%h, %c2, %c5, %c1) : (memref<8xi32>, index, index, index) -> ()
  call @use(%h, %c4, %c2, %c2) : (memref<8xi32>, index, index, index) -> ()
  scf.for %i = %c0 to %c8 step %c1 {
    %v = memref.load %h[%i] : memref<8xi32>
    vector.print %v : i32
  }
  return
}
}
