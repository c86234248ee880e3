// An async function reads a tile, reduces its rows and writes under a mask.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: ( ( 5, 6 ), ( 8, 9 ) )
// CHECK-NEXT: ( 11, 17 )
// CHECK-NEXT: ( 11, 2, 3 )

memref.global "private" @numbers : memref<3x3xi32> = dense<[[1, 2, 3], [4, 5, 6], [7, 8, 9]]>

async.func @main() -> !async.token {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 0 : i32
  %zeros = arith.constant dense<0> : vector<2xi32>
  %numbers = memref.get_global @numbers : memref<3x3xi32>
  %tile = vector.transfer_read %numbers[%c1, %c1], %pad : memref<3x3xi32>, vector<2x2xi32>
  vector.print %tile : vector<2x2xi32>
  %sums = vector.multi_reduction <add>, %tile, %zeros [1] : vector<2x2xi32> to vector<2xi32>
  vector.print %sums : vector<2xi32>
  %mask = vector.create_mask %c1 : vector<2xi1>
  vector.mask %mask { vector.transfer_write %sums, %numbers[%c0, %c0] : vector<2xi32>, memref<3x3xi32> } : vector<2xi1>
  %row = vector.load %numbers[%c0, %c0] : memref<3x3xi32>, vector<3xi32>
  vector.print %row : vector<3xi32>
  async.return
}
