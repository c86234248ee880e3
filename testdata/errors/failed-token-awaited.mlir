// A wait for work that a failed token has cancelled cannot deliver the failure.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | not mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils 2>&1 \
// RUN: | FileCheck %s

// CHECK: {{^}}41{{$}}
// CHECK: cuasync: a dependency failed
// CHECK-NOT: {{^}}42{{$}}

module attributes {gpu.container_module} {
gpu.module @m {
  gpu.func @nothing() kernel {
    gpu.return
  }
}
func.func private @cuasyncStreamWaitToken(!gpu.async.token, !async.token)
func.func @main() {
  %c1 = arith.constant 1 : index
  %k41 = arith.constant 41 : i32
  %k42 = arith.constant 42 : i32
  vector.print %k41 : i32
  %host = async.runtime.create : !async.token
  %s = gpu.wait async
  func.call @cuasyncStreamWaitToken(%s, %host) : (!gpu.async.token, !async.token) -> ()
  %t = gpu.launch_func async [%s] @m::@nothing blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
  async.runtime.set_error %host : !async.token
  gpu.wait [%t]
  vector.print %k42 : i32
  return
}
}
