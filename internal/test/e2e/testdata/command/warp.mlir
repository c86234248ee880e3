// Lane 0 reverses a vector that is spread over the warp.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// REQUIRES: mlir22
// CHECK: 30

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %out = gpu.alloc host_shared () : memref<32xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %lane = arith.index_cast %tx : index to i32
    %mine = vector.broadcast %lane : i32 to vector<1xi32>
    %r = gpu.warp_execute_on_lane_0(%tx)[32] args(%mine : vector<1xi32>) -> (vector<1xi32>) {
    ^bb0(%all: vector<32xi32>):
      %last = arith.constant dense<31> : vector<32xi32>
      %reversed = arith.subi %last, %all : vector<32xi32>
      gpu.yield %reversed : vector<32xi32>
    }
    vector.store %r, %out[%tx] : memref<32xi32>, vector<1xi32>
    gpu.terminator
  }
  %x = memref.load %out[%c1] : memref<32xi32>
  vector.print %x : i32
  return
}
