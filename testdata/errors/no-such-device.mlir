// The default device does not exist.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | not mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils 2>&1 \
// RUN: | FileCheck %s

// CHECK: {{^}}41{{$}}
// CHECK: cuasync: there is no device 99
// CHECK-NOT: {{^}}42{{$}}

module attributes {gpu.container_module} {
func.func @main() {
  %k41 = arith.constant 41 : i32
  %k42 = arith.constant 42 : i32
  %k99 = arith.constant 99 : i32
  vector.print %k41 : i32
  gpu.set_default_device %k99
  vector.print %k42 : i32
  return
}
}
