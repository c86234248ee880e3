// The module does not compile.

// REQUIRES: mlir22
// UNSUPPORTED: compiled
// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | not mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils 2>&1 \
// RUN: | FileCheck %s

// CHECK: cuasync: loading a module {{.*}}present
// CHECK: CUDA_ERROR_INVALID_PTX

module attributes {gpu.container_module} {
gpu.binary @m [#gpu.object<#nvvm.target, assembly = ".version 7.0\0A.target sm_75\0A.address_size 64\0A.visible .entry present() {\0Afrobnicate;\0A}\0A">]
func.func @main() {
  %one = arith.constant 1 : i64
  gpu.launch_func @m::@present blocks in (%one, %one, %one) threads in (%one, %one, %one) : i64
  return
}
}
