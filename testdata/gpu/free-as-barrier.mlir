// The host reads a result after a free and no wait, which works with MLIR's wrappers where
// cuMemFree waits. The result is in managed memory, which no other program of the GPU kit uses.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: 7

module attributes {gpu.container_module} {
gpu.module @m {
  gpu.func @move(%to: memref<1xi32>, %from: memref<1xi32>) kernel {
    %c0 = arith.constant 0 : index
    %v = memref.load %from[%c0] : memref<1xi32>
    memref.store %v, %to[%c0] : memref<1xi32>
    gpu.return
  }
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k0 = arith.constant 0 : i32
  %k7 = arith.constant 7 : i32
  %out = gpu.alloc host_shared () : memref<1xi32>
  memref.store %k0, %out[%c0] : memref<1xi32>
  %s = gpu.wait async
  %a, %t1 = gpu.alloc async [%s] () : memref<1xi32>
  %t2 = gpu.memset async [%t1] %a, %k7 : memref<1xi32>, i32
  %t3 = gpu.launch_func async [%t2] @m::@move blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%out : memref<1xi32>, %a : memref<1xi32>)
  %t4 = gpu.dealloc async [%t3] %a : memref<1xi32>
  %v = memref.load %out[%c0] : memref<1xi32>
  vector.print %v : i32
  return
}
}
