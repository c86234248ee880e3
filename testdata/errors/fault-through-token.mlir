// A fault that a token delivers is explained, and does not end the program.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils 2>&1 \
// RUN: | FileCheck %s

// CHECK: cuasync: device 0 failed: {{.*}}poke
// CHECK-NEXT: {{^}}1{{$}}
// CHECK-NOT: cuasync

module attributes {gpu.container_module} {
gpu.module @m {
  gpu.func @poke(%a: memref<1xi32>, %i: index) kernel {
    %seven = arith.constant 7 : i32
    memref.store %seven, %a[%i] : memref<1xi32>
    gpu.return
  }
}
func.func private @cuasyncStreamToken(!gpu.async.token) -> !async.token
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c1099511627776 = arith.constant 1099511627776 : index
  %k0 = arith.constant 0 : i32
  %a = gpu.alloc host_shared () : memref<1xi32>
  memref.store %k0, %a[%c0] : memref<1xi32>
  %s = gpu.wait async
  %t1 = gpu.launch_func async [%s] @m::@poke blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<1xi32>, %c1099511627776 : index)
  %t2 = gpu.launch_func async [%t1] @m::@poke blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<1xi32>, %c0 : index)
  %done = func.call @cuasyncStreamToken(%t2) : (!gpu.async.token) -> !async.token
  async.runtime.await %done : !async.token
  %done_failed = async.runtime.is_error %done : !async.token
  vector.print %done_failed : i1
  return
}
}
