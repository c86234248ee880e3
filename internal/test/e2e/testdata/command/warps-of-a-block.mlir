// Each warp of a block sums its own threads' numbers, three times over: warp w gets
// 3 * (1024 w + 496). The first block is 32 by 4; the second has 96 threads, which is
// not a constant.

// RUN: env CUASYNC_CHECKS=strict cuasync run %s | FileCheck %s --match-full-lines
// REQUIRES: mlir22
// CHECK: ( 1488, 4560, 7632, 10704 )
// CHECK-NEXT: ( 496, 1520, 2544, 10704 )

func.func @show(%out: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %all = vector.load %out[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %all : vector<4xi32>
  return
}

func.func @once(%out: memref<4xi32>, %threads: index) attributes {no_inline} {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%nx = %threads, %ny = %c1, %nz = %c1) {
    %lane = gpu.lane_id
    %number = arith.index_cast %x : index to i32
    %mine = vector.broadcast %number : i32 to vector<1xi32>
    %sum = gpu.warp_execute_on_lane_0(%lane)[32] args(%mine : vector<1xi32>) -> (i32) {
    ^bb0(%all: vector<32xi32>):
      %s = vector.reduction <add>, %all : vector<32xi32> into i32
      gpu.yield %s : i32
    }
    %warp = gpu.subgroup_id : index
    memref.store %sum, %out[%warp] : memref<4xi32>
    gpu.terminator
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c32 = arith.constant 32 : index
  %c96 = arith.constant 96 : index
  %out = gpu.alloc host_shared () : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%nx = %c32, %ny = %c4, %nz = %c1) {
    %row = arith.muli %y, %nx : index
    %thread = arith.addi %row, %x : index
    %number = arith.index_cast %thread : index to i32
    %mine = vector.broadcast %number : i32 to vector<1xi32>
    %zero = arith.constant 0 : i32
    %total = scf.for %i = %c0 to %c3 step %c1 iter_args(%before = %zero) -> i32 {
      %sum = gpu.warp_execute_on_lane_0(%x)[32] args(%mine : vector<1xi32>) -> (i32) {
      ^bb0(%all: vector<32xi32>):
        %s = vector.reduction <add>, %all : vector<32xi32> into i32
        gpu.yield %s : i32
      }
      %after = arith.addi %before, %sum : i32
      scf.yield %after : i32
    }
    memref.store %total, %out[%y] : memref<4xi32>
    gpu.terminator
  }
  call @show(%out) : (memref<4xi32>) -> ()
  call @once(%out, %c96) : (memref<4xi32>, index) -> ()
  call @show(%out) : (memref<4xi32>) -> ()
  return
}
