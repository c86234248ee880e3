// No device has four tebibytes.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | not mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils 2>&1 \
// RUN: | FileCheck %s

// CHECK: {{^}}41{{$}}
// CHECK: cuasync: allocating 4398046511104 bytes of device memory, with {{[0-9]+}} of {{[0-9]+}} free{{.*}}CUDA_ERROR_OUT_OF_MEMORY
// CHECK-NOT: {{^}}42{{$}}

module attributes {gpu.container_module} {
func.func @main() {
  %c1099511627776 = arith.constant 1099511627776 : index
  %k0 = arith.constant 0 : i32
  %k41 = arith.constant 41 : i32
  %k42 = arith.constant 42 : i32
  vector.print %k41 : i32
  %s = gpu.wait async
  %a, %t = gpu.alloc async [%s] (%c1099511627776) : memref<?xi32>
  %t1 = gpu.memset async [%t] %a, %k0 : memref<?xi32>, i32
  vector.print %k42 : i32
  return
}
}
