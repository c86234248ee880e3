// Converting an unordered tensor of the program's does not free it.

// RUN: MALLOC_PERTURB_=165 cuasync run -O 0 %s | FileCheck %s --match-full-lines
// CHECK: 2
// CHECK-NEXT: 3

#U = #sparse_tensor.encoding<{map = (i,j) -> (i : compressed(nonunique, nonordered), j : singleton(nonordered))}>
#R = #sparse_tensor.encoding<{map = (i,j) -> (i : dense, j : compressed)}>
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = arith.constant 1.0 : f64
  %b = arith.constant 2.0 : f64
  %e = tensor.empty() : tensor<2x2xf64,#U>
  %1 = tensor.insert %a into %e[%c1,%c1] : tensor<2x2xf64,#U>
  %2 = tensor.insert %b into %1[%c0,%c1] : tensor<2x2xf64,#U>
  %u = sparse_tensor.load %2 hasInserts : tensor<2x2xf64,#U>
  %slot = memref.alloca() : memref<memref<?xf64>>
  %v = sparse_tensor.values %u : tensor<2x2xf64,#U> to memref<?xf64>
  memref.store %v, %slot[] : memref<memref<?xf64>>
  %r = sparse_tensor.convert %u : tensor<2x2xf64,#U> to tensor<2x2xf64,#R>
  %w = sparse_tensor.values %r : tensor<2x2xf64,#R> to memref<?xf64>
  %y = memref.load %w[%c0] : memref<?xf64>
  vector.print %y : f64
  %v2 = memref.load %slot[] : memref<memref<?xf64>>
  %z = memref.load %v2[%c0] : memref<?xf64>
  %z1 = memref.load %v2[%c1] : memref<?xf64>
  %s = arith.addf %z, %z1 : f64
  vector.print %s : f64
  bufferization.dealloc_tensor %u : tensor<2x2xf64,#U>
  return
}
