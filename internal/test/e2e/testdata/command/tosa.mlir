// A layer in TOSA: relu(x w + b), and the place of its largest element.

// UNSUPPORTED: mlir19
// RUN: cuasync run %s --input '1x2x2xf32=[1 2][-3 -4]' | FileCheck %s --match-full-lines
// CHECK: 1x2x2xf32={{\[\[}}7.5 11][0 0]]
// CHECK-NEXT: i32=1

func.func @layer(%x: tensor<1x2x2xf32>) -> (tensor<1x2x2xf32>, tensor<i32>) {
  %w = "tosa.const"() <{values = dense<[[[1., 2.], [3., 4.]]]> : tensor<1x2x2xf32>}> : () -> tensor<1x2x2xf32>
  %b = "tosa.const"() <{values = dense<[[[0.5, 1.]]]> : tensor<1x1x2xf32>}> : () -> tensor<1x1x2xf32>
  %zero = "tosa.const"() <{values = dense<0.> : tensor<1xf32>}> : () -> tensor<1xf32>
  %product = tosa.matmul %x, %w, %zero, %zero : (tensor<1x2x2xf32>, tensor<1x2x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2xf32>
  %sum = tosa.add %product, %b : (tensor<1x2x2xf32>, tensor<1x1x2xf32>) -> tensor<1x2x2xf32>
  %relu = tosa.clamp %sum {min_val = 0. : f32, max_val = 1000. : f32} : (tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  %shape = tosa.const_shape {values = dense<4> : tensor<1xindex>} : () -> !tosa.shape<1>
  %flat = tosa.reshape %relu, %shape : (tensor<1x2x2xf32>, !tosa.shape<1>) -> tensor<4xf32>
  %place = tosa.argmax %flat {axis = 0 : i32} : (tensor<4xf32>) -> tensor<i32>
  return %relu, %place : tensor<1x2x2xf32>, tensor<i32>
}
