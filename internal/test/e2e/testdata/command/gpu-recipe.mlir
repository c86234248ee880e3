// A script that tiles, bufferizes and maps by itself, and expects only the program's function.

// RUN: CUASYNC_CHECKS=strict cuasync run %s --input 8x4xf32=1.5 --expect 8x8xf32=13 --repeat 2
// RUN: sed 's/{bufferize_function_boundaries = true}//' %s | CUASYNC_CHECKS=strict cuasync run --input 8x4xf32=1.5 --expect 8x8xf32=13

module attributes {transform.with_named_sequence} {

func.func @layer(%x: tensor<8x4xf32>) -> tensor<8x8xf32> {
  %weights = arith.constant dense<2.0> : tensor<4x8xf32>
  %bias = arith.constant dense<1.0> : tensor<8x8xf32>
  %y = linalg.matmul ins(%x, %weights : tensor<8x4xf32>, tensor<4x8xf32>) outs(%bias : tensor<8x8xf32>) -> tensor<8x8xf32>
  return %y : tensor<8x8xf32>
}

transform.named_sequence @__transform_main(%module: !transform.any_op {transform.consumed}) {
  %matmul = transform.structured.match ops{["linalg.matmul"]} in %module : (!transform.any_op) -> !transform.any_op
  %tile, %blocks = transform.structured.tile_using_forall %matmul tile_sizes [4, 4] (mapping = [#gpu.block<y>, #gpu.block<x>])
    : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
  %cell, %threads = transform.structured.tile_using_forall %tile tile_sizes [1, 1] (mapping = [#gpu.thread<y>, #gpu.thread<x>])
    : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
  %bufferized = transform.bufferization.one_shot_bufferize %module {bufferize_function_boundaries = true} : (!transform.any_op) -> !transform.any_op
  %function = transform.structured.match ops{["func.func"]} in %bufferized : (!transform.any_op) -> !transform.any_op
  %launch = transform.gpu.map_forall_to_blocks %function generate_gpu_launch : (!transform.any_op) -> !transform.any_op
  %mapped = transform.gpu.map_nested_forall_to_threads %launch block_dims = [4, 4, 1] : (!transform.any_op) -> !transform.any_op
  transform.yield
}

}
