// Memory is freed on one stream while another has yet to read it, and an allocation of the
// same size follows.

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
func.func private @cuasyncStreamWaitToken(!gpu.async.token, !async.token)
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k0 = arith.constant 0 : i32
  %k7 = arith.constant 7 : i32
  %k9 = arith.constant 9 : i32
  %out = memref.alloc() {alignment = 256} : memref<1xi32>
  %out_any = memref.cast %out : memref<1xi32> to memref<*xi32>
  gpu.host_register %out_any : memref<*xi32>
  memref.store %k0, %out[%c0] : memref<1xi32>
  %host = async.runtime.create : !async.token
  %s = gpu.wait async
  %a, %t1 = gpu.alloc async [%s] () : memref<1xi32>
  %t2 = gpu.memset async [%t1] %a, %k7 : memref<1xi32>, i32
  func.call @cuasyncStreamWaitToken(%t2, %host) : (!gpu.async.token, !async.token) -> ()
  %t3 = gpu.launch_func async [%t2] @m::@move blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%out : memref<1xi32>, %a : memref<1xi32>)
  %u = gpu.wait async
  %u1 = gpu.dealloc async [%u] %a : memref<1xi32>
  %b, %u2 = gpu.alloc async [%u1] () : memref<1xi32>
  %u3 = gpu.memset async [%u2] %b, %k9 : memref<1xi32>, i32
  gpu.wait [%u3]
  async.runtime.set_available %host : !async.token
  gpu.wait [%t3]
  %v = memref.load %out[%c0] : memref<1xi32>
  vector.print %v : i32
  return
}
}
