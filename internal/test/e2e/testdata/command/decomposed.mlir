// Only transform scripts can lower these operations.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// REQUIRES: mlir22
// CHECK: 0.25
// CHECK-NEXT: 5
// CHECK-NEXT: 3
// CHECK-NEXT: ( 1, 3, 6, 10 )

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index

  %equal = arith.constant dense<3.0> : tensor<4xf32>
  %row = tensor.empty() : tensor<4xf32>
  %shares = linalg.softmax dimension(0) ins(%equal : tensor<4xf32>) outs(%row : tensor<4xf32>) -> tensor<4xf32>
  %share = tensor.extract %shares[%c1] : tensor<4xf32>
  vector.print %share : f32

  %matrix = arith.constant dense<[[1, 2, 3, 4], [5, 6, 7, 8]]> : tensor<2x4xi32>
  %tiles = tensor.empty() : tensor<1x2x2x2xi32>
  %packed = linalg.pack %matrix inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %tiles : tensor<2x4xi32> -> tensor<1x2x2x2xi32>
  %x = tensor.extract %packed[%c0, %c0, %c1, %c0] : tensor<1x2x2x2xi32>
  vector.print %x : i32
  %plain = tensor.empty() : tensor<2x4xi32>
  %back = linalg.unpack %packed inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %plain : tensor<1x2x2x2xi32> -> tensor<2x4xi32>
  %y = tensor.extract %back[%c0, %c2] : tensor<2x4xi32>
  vector.print %y : i32

  %terms = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  %zero = arith.constant dense<0> : vector<i32>
  %sums:2 = vector.scan <add>, %terms, %zero {inclusive = true, reduction_dim = 0} : vector<4xi32>, vector<i32>
  vector.print %sums#0 : vector<4xi32>
  return
}
