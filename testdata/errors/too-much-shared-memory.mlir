// No device has a mebibyte of shared memory.

// RUN: mlir-opt %s -async-func-to-async-runtime -async-to-async-runtime \
// RUN:   -convert-scf-to-cf -async-runtime-ref-counting -convert-async-to-llvm \
// RUN:   -nvvm-attach-target="chip=sm_75 features=+ptx70" -convert-gpu-to-nvvm -gpu-to-llvm \
// RUN:   -convert-to-llvm -reconcile-unrealized-casts \
// RUN:   -gpu-module-to-binary="format=%gpu_compilation_format" \
// RUN: | not mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils 2>&1 \
// RUN: | FileCheck %s

// CHECK: {{^}}41{{$}}
// CHECK: cuasync: launching kernel nothing {{.*}} 1048576 bytes of dynamic and 0 of static shared memory exceed the limit of {{[0-9]+}}
// CHECK-NOT: {{^}}42{{$}}

module attributes {gpu.container_module} {
gpu.module @m {
  gpu.func @nothing() kernel {
    gpu.return
  }
}
func.func @main() {
  %c1 = arith.constant 1 : index
  %k41 = arith.constant 41 : i32
  %k42 = arith.constant 42 : i32
  %k1048576 = arith.constant 1048576 : i32
  vector.print %k41 : i32
  gpu.launch_func @m::@nothing blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      dynamic_shared_memory_size %k1048576
  vector.print %k42 : i32
  return
}
}
