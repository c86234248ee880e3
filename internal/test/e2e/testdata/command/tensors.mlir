// linalg on tensors, one of them a resource, with vector transfers and a reduction.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: ( ( 20, 24 ), ( 46, 54 ) )
// CHECK-NEXT: ( 44, 100 )

func.func @product(%a: tensor<2x2xi32>, %b: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %zero = arith.constant 0 : i32
  %empty = tensor.empty() : tensor<2x2xi32>
  %c = linalg.fill ins(%zero : i32) outs(%empty : tensor<2x2xi32>) -> tensor<2x2xi32>
  %d = linalg.matmul ins(%a, %b : tensor<2x2xi32>, tensor<2x2xi32>) outs(%c : tensor<2x2xi32>) -> tensor<2x2xi32>
  return %d : tensor<2x2xi32>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %zeros = arith.constant dense<0> : vector<2xi32>
  %a = arith.constant dense<[[1, 2], [3, 4]]> : tensor<2x2xi32>
  %b = arith.constant dense_resource<five_to_eight> : tensor<2x2xi32>
  %p = call @product(%a, %b) : (tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  %s = arith.addi %p, %a : tensor<2x2xi32>
  %v = vector.transfer_read %s[%c0, %c0], %zero : tensor<2x2xi32>, vector<2x2xi32>
  vector.print %v : vector<2x2xi32>
  %rows = vector.multi_reduction <add>, %v, %zeros [1] : vector<2x2xi32> to vector<2xi32>
  vector.print %rows : vector<2xi32>
  return
}

{-#
  dialect_resources: {builtin: {five_to_eight: "0x0400000005000000060000000700000008000000"}}
#-}
