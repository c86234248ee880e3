// Warp regions in a kernel with a workgroup buffer and in a function that it calls.
// Lane i computes i*i - i from two vectors of one type; with the sum of all i, those
// add up to the sum of the squares.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// REQUIRES: mlir22
// CHECK: 20
// CHECK-NEXT: 930
// CHECK-NEXT: 10416

module attributes {gpu.container_module} {
  gpu.module @kernels {
    func.func @total(%lane: index, %mine: vector<1xi32>) -> i32 {
      %r = gpu.warp_execute_on_lane_0(%lane)[32] args(%mine : vector<1xi32>) -> (i32) {
      ^bb0(%all: vector<32xi32>):
        %sum = vector.reduction <add>, %all : vector<32xi32> into i32
        gpu.yield %sum : i32
      }
      return %r : i32
    }

    gpu.func @differences(%out: memref<33xi32>) workgroup(%staged: memref<32xi32, #gpu.address_space<workgroup>>) kernel {
      %c32 = arith.constant 32 : index
      %lane = gpu.lane_id
      %i = arith.index_cast %lane : index to i32
      %plain = vector.broadcast %i : i32 to vector<1xi32>
      %square = arith.muli %plain, %plain : vector<1xi32>
      %r = gpu.warp_execute_on_lane_0(%lane)[32] args(%square, %plain : vector<1xi32>, vector<1xi32>) -> (vector<1xi32>) {
      ^bb0(%squares: vector<32xi32>, %plains: vector<32xi32>):
        %d = arith.subi %squares, %plains : vector<32xi32>
        gpu.yield %d : vector<32xi32>
      }
      vector.store %r, %staged[%lane] : memref<32xi32, #gpu.address_space<workgroup>>, vector<1xi32>
      %x = memref.load %staged[%lane] : memref<32xi32, #gpu.address_space<workgroup>>
      memref.store %x, %out[%lane] : memref<33xi32>
      %sum = func.call @total(%lane, %r) : (index, vector<1xi32>) -> i32
      %lanes = gpu.all_reduce add %i uniform {} : (i32) -> i32
      %squares = arith.addi %sum, %lanes : i32
      memref.store %squares, %out[%c32] : memref<33xi32>
      gpu.return
    }
  }

  func.func @main() {
    %c1 = arith.constant 1 : index
    %c5 = arith.constant 5 : index
    %c31 = arith.constant 31 : index
    %c32 = arith.constant 32 : index
    %out = gpu.alloc host_shared () : memref<33xi32>
    gpu.launch_func @kernels::@differences blocks in (%c1, %c1, %c1) threads in (%c32, %c1, %c1) args(%out : memref<33xi32>)
    %a = memref.load %out[%c5] : memref<33xi32>
    vector.print %a : i32
    %b = memref.load %out[%c31] : memref<33xi32>
    vector.print %b : i32
    %c = memref.load %out[%c32] : memref<33xi32>
    vector.print %c : i32
    return
  }
}
