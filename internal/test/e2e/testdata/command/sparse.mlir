// A sparse tensor.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 2

#compressed = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>

func.func @main() {
  %dense = arith.constant dense<[0.0, 3.0, 0.0, 4.0]> : tensor<4xf32>
  %sparse = sparse_tensor.convert %dense : tensor<4xf32> to tensor<4xf32, #compressed>
  %n = sparse_tensor.number_of_entries %sparse : tensor<4xf32, #compressed>
  vector.print %n : index
  return
}
