// Work that the program never waits for still finishes, and prints.

// REQUIRES: mlir22
// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils \
// RUN: | FileCheck %s --match-full-lines

// CHECK: hello from thread 0

module attributes {gpu.container_module} {
gpu.module @m {
  gpu.func @hello() kernel {
    %t = gpu.thread_id x
    gpu.printf "hello from thread %lld\n", %t : index
    gpu.return
  }
}
func.func @main() {
  %c1 = arith.constant 1 : index
  %s = gpu.wait async
  %t = gpu.launch_func async [%s] @m::@hello blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
  return
}
}
