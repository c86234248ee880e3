// A network of two layers that computes exclusive or on the GPU.
// The model is linalg on tensors. The script below it tiles the layers, and maps the
// tiles to blocks and threads.
//
//   cuasync run examples/model.mlir --input '4x2xf32=[0 0][0 1][1 0][1 1]'

// REQUIRES: compiled
// RUN: CUASYNC_CHECKS=strict cuasync run %s --input '4x2xf32=[0 0][0 1][1 0][1 1]' | FileCheck %s --match-full-lines
// CHECK: 4x1xf32=[0][1][1][0]

#all = affine_map<(i, j) -> (i, j)>

module attributes {transform.with_named_sequence} {

func.func @model(%x: tensor<?x2xf32>) -> tensor<?x1xf32> {
  %w1 = arith.constant dense<[[1., 1.], [1., 1.]]> : tensor<2x2xf32>
  %b1 = arith.constant dense<[0., -1.]> : tensor<2xf32>
  %w2 = arith.constant dense<[[1.], [-2.]]> : tensor<2x1xf32>
  %zero = arith.constant 0. : f32
  %c0 = arith.constant 0 : index
  %batch = tensor.dim %x, %c0 : tensor<?x2xf32>

  // hidden = max(x w1 + b1, 0)
  %empty1 = tensor.empty(%batch) : tensor<?x2xf32>
  %bias = linalg.broadcast ins(%b1 : tensor<2xf32>) outs(%empty1 : tensor<?x2xf32>) dimensions = [0]
  %sums = linalg.matmul ins(%x, %w1 : tensor<?x2xf32>, tensor<2x2xf32>) outs(%bias : tensor<?x2xf32>) -> tensor<?x2xf32>
  %hidden = linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]} outs(%sums : tensor<?x2xf32>) {
  ^bb0(%sum: f32):
    %positive = arith.maximumf %sum, %zero : f32
    linalg.yield %positive : f32
  } -> tensor<?x2xf32>

  // y = hidden w2
  %empty2 = tensor.empty(%batch) : tensor<?x1xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty2 : tensor<?x1xf32>) -> tensor<?x1xf32>
  %y = linalg.matmul ins(%hidden, %w2 : tensor<?x2xf32>, tensor<2x1xf32>) outs(%zeros : tensor<?x1xf32>) -> tensor<?x1xf32>
  return %y : tensor<?x1xf32>
}

// A block takes 64 rows of the batch, and a thread one.
transform.named_sequence @__transform_main(%module: !transform.any_op {transform.readonly}) {
  %layers = transform.structured.match ops{["linalg.matmul", "linalg.generic"]} in %module : (!transform.any_op) -> !transform.any_op
  %tiles, %blocks = transform.structured.tile_using_forall %layers tile_sizes [64] (mapping = [#gpu.block<x>])
    : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
  %rows, %threads = transform.structured.tile_using_forall %tiles tile_sizes [1] (mapping = [#gpu.thread<x>])
    : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
  transform.yield
}

}
