// The module has no kernel of the name.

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

// CHECK: {{^}}41{{$}}
// CHECK: cuasync: the module has no kernel "absent" (its kernels: present)
// CHECK-NOT: {{^}}42{{$}}

module attributes {gpu.container_module} {
gpu.binary @m [#gpu.object<#nvvm.target, assembly = ".version 7.0\0A.target sm_75\0A.address_size 64\0A.visible .entry present() {\0Aret;\0A}\0A">]
func.func @main() {
  %k41 = arith.constant 41 : i32
  %k42 = arith.constant 42 : i32
  vector.print %k41 : i32
  %one = arith.constant 1 : i64
  gpu.launch_func @m::@absent blocks in (%one, %one, %one) threads in (%one, %one, %one) : i64
  vector.print %k42 : i32
  return
}
}
