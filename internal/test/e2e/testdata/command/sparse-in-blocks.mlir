// Blocks may differ only in the sparse tensor that they use or free.

// RUN: MALLOC_PERTURB_=165 cuasync run -O 0 %s | FileCheck %s --match-full-lines
// CHECK: 3
// CHECK-NEXT: 1
// CHECK-NEXT: 24

#columns = #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed)}>
!matrix = tensor<2x2xf64, #columns>

func.func private @matrix(%x: f64) -> !matrix {
  %dense = tensor.splat %x : tensor<2x2xf64>
  %sparse = sparse_tensor.convert %dense : tensor<2x2xf64> to !matrix
  return %sparse : !matrix
}

func.func private @show(%t: !matrix) {
  %c0 = arith.constant 0 : index
  %values = sparse_tensor.values %t : !matrix to memref<?xf64>
  %y = memref.load %values[%c0] : memref<?xf64>
  vector.print %y : f64
  return
}

func.func private @either(%first: i1, %x: !matrix, %y: !matrix) {
  cf.cond_br %first, ^a, ^b
^a:
  call @show(%x) : (!matrix) -> ()
  cf.br ^end
^b:
  call @show(%y) : (!matrix) -> ()
  cf.br ^end
^end:
  return
}

// Each tensor dies on a branch to the last block.
func.func private @edges(%first: i1, %shown: i1, %a: f64, %b: f64) {
  cf.cond_br %first, ^a, ^b
^a:
  %x = call @matrix(%a) : (f64) -> !matrix
  cf.cond_br %shown, ^once, ^end
^once:
  call @show(%x) : (!matrix) -> ()
  cf.br ^end
^b:
  %y = call @matrix(%b) : (f64) -> !matrix
  call @show(%y) : (!matrix) -> ()
  cf.cond_br %shown, ^twice, ^end
^twice:
  call @show(%y) : (!matrix) -> ()
  call @show(%y) : (!matrix) -> ()
  cf.br ^end
^end:
  return
}

// Two blocks take over the result of a loop, which doubles the tensor n times.
func.func private @loops(%first: i1, %n: index, %x: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = scf.for %i = %c0 to %n step %c1 iter_args(%u = %x) -> !matrix {
    %v = func.call @doubled(%u) : (!matrix) -> !matrix
    scf.yield %v : !matrix
  }
  cf.cond_br %first, ^a, ^b
^a:
  %a = scf.for %i = %c0 to %n step %c1 iter_args(%u = %t) -> !matrix {
    %v = func.call @doubled(%u) : (!matrix) -> !matrix
    scf.yield %v : !matrix
  }
  call @show(%a) : (!matrix) -> ()
  cf.br ^end
^b:
  %b = scf.for %i = %c1 to %n step %c1 iter_args(%u = %t) -> !matrix {
    %v = func.call @doubled(%u) : (!matrix) -> !matrix
    scf.yield %v : !matrix
  }
  call @show(%b) : (!matrix) -> ()
  cf.br ^end
^end:
  return
}

func.func private @doubled(%x: !matrix) -> !matrix {
  %empty = tensor.empty() : !matrix
  %y = linalg.add ins(%x, %x : !matrix, !matrix) outs(%empty : !matrix) -> !matrix
  return %y : !matrix
}

func.func @main() {
  %no = arith.constant false
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f64
  %three = arith.constant 3.0 : f64
  %ones = call @matrix(%one) : (f64) -> !matrix
  %threes = call @matrix(%three) : (f64) -> !matrix
  call @either(%no, %ones, %threes) : (i1, !matrix, !matrix) -> ()
  call @edges(%no, %no, %three, %one) : (i1, i1, f64, f64) -> ()
  call @loops(%no, %c2, %threes) : (i1, index, !matrix) -> ()
  return
}
