// A kernel that needs libdevice, and the message when there is none.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// RUN: mkdir %t", with spaces" && ln -s "$CUDA_ROOT/nvvm" %t", with spaces"
// RUN: CUDA_ROOT=%t", with spaces" cuasync run %s | FileCheck %s --match-full-lines
// RUN: CUDA_ROOT=%t not cuasync run %s 2>&1 | FileCheck %s --check-prefix=MISSING
// REQUIRES: cuda-toolkit
// CHECK: 2.71828

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %out = gpu.alloc host_shared () : memref<32xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %i = arith.index_cast %tx : index to i32
    %x = arith.sitofp %i : i32 to f32
    // MISSING: libdevice.mlir:[[@LINE+2]]:{{.*}} needs __nv_expf
    // MISSING: set CUDA_ROOT
    %y = math.exp %x : f32
    memref.store %y, %out[%tx] : memref<32xf32>
    gpu.terminator
  }
  %e = memref.load %out[%c1] : memref<32xf32>
  vector.print %e : f32
  return
}
