// The host crashes on device memory, as it does with a GPU, and the emulator says why.

// REQUIRES: emulator
// RUN: mlir-opt %s -gpu-async-region -gpu-to-llvm -convert-to-llvm -reconcile-unrealized-casts \
// RUN: | (! mlir-runner -O0 --entry-point-result=void \
// RUN:   --shared-libs=%mlir_cuda_runtime,%mlir_c_runner_utils 2>&1) \
// RUN: | FileCheck %s

// CHECK: cuasync: the host touched device memory{{.*}} at offset 8 of a device allocation of 16 bytes

func.func @main() {
  %two = arith.constant 2 : index
  %device = gpu.alloc () : memref<4xi32>
  %x = memref.load %device[%two] : memref<4xi32>
  vector.print %x : i32
  return
}
