// A fault in work that nothing waits for is reported at the end.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | not mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils 2>&1 \
// RUN: | FileCheck %s

// CHECK: {{^}}41{{$}}
// CHECK: cuasync: device 0 failed: {{.*(poke.*ILLEGAL_ADDRESS|ILLEGAL_ADDRESS.*poke)}}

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
  %c1099511627776 = arith.constant 1099511627776 : index
  %k0 = arith.constant 0 : i32
  %k41 = arith.constant 41 : i32
  %a = gpu.alloc host_shared () : memref<1xi32>
  memref.store %k0, %a[%c0] : memref<1xi32>
  vector.print %k41 : i32
  %s = gpu.wait async
  %t = gpu.launch_func async [%s] @m::@poke blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%a : memref<1xi32>, %c1099511627776 : index)
  return
}
}
