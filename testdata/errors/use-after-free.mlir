// The emulator sees through the memory pool.

// REQUIRES: emulator
// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | not mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils 2>&1 \
// RUN: | FileCheck %s

// CHECK: {{^}}41{{$}}
// CHECK: cuasync: device 0 failed: kernel poke, {{.*}} freed
// CHECK-NOT: {{^}}42{{$}}

module attributes {gpu.container_module} {
gpu.module @m {
  gpu.func @poke(%a: memref<1xi32>, %i: index) kernel {
    %seven = arith.constant 7 : i32
    memref.store %seven, %a[%i] : memref<1xi32>
    gpu.return
  }
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k41 = arith.constant 41 : i32
  %k42 = arith.constant 42 : i32
  vector.print %k41 : i32
  %s = gpu.wait async
  %a, %t1 = gpu.alloc async [%s] () : memref<1xi32>
  %t2 = gpu.dealloc async [%t1] %a : memref<1xi32>
  %t3 = gpu.launch_func async [%t2] @m::@poke blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<1xi32>, %c0 : index)
  gpu.wait [%t3]
  vector.print %k42 : i32
  return
}
}
