// Parallel loops, vectors in shared memory and exact math in a kernel, with no libdevice.

// RUN: CUDA_ROOT=%t cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 64

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %out = gpu.alloc host_shared () : memref<32xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1)
             workgroup(%tile : memref<32x4xf32, #gpu.address_space<workgroup>>) {
    %c4 = arith.constant 4 : index
    %one = arith.constant 1.0 : f32
    scf.parallel (%j) = (%c0) to (%c4) step (%c1) {
      memref.store %one, %tile[%tx, %j] : memref<32x4xf32, #gpu.address_space<workgroup>>
    }
    %row = vector.transfer_read %tile[%tx, %c0], %one : memref<32x4xf32, #gpu.address_space<workgroup>>, vector<4xf32>
    %four = vector.reduction <add>, %row : vector<4xf32> into f32
    %two = math.sqrt %four : f32
    %larger = arith.maxnumf %two, %one : f32
    %sum = gpu.subgroup_reduce add %larger : (f32) -> f32
    memref.store %sum, %out[%tx] : memref<32xf32>
    gpu.terminator
  }
  %x = memref.load %out[%c1] : memref<32xf32>
  vector.print %x : f32
  return
}
