// Beside sparse tensors, a loop may replace or swap its dense ones, and a branch may pass a sparse one on.

// RUN: MALLOC_PERTURB_=165 cuasync run %s | FileCheck %s --match-full-lines

#columns = #sparse_tensor.encoding<{map = (i, j) -> (j : dense, i : compressed)}>
!matrix = tensor<2x2xf64, #columns>
!vector = tensor<2xf64>

func.func private @matrix(%x: f64) -> !matrix {
  %dense = tensor.splat %x : tensor<2x2xf64>
  %sparse = sparse_tensor.convert %dense : tensor<2x2xf64> to !matrix
  return %sparse : !matrix
}

// Each product multiplies by twice the matrix's element.
func.func private @powers(%first: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1.0 : f64
  %three = arith.constant 3.0 : f64
  %ones = call @matrix(%one) : (f64) -> !matrix
  cf.cond_br %first, ^multiply(%ones : !matrix), ^other
^other:
  %threes = call @matrix(%three) : (f64) -> !matrix
  cf.br ^multiply(%threes : !matrix)
^multiply(%a: !matrix):
  %x = arith.constant dense<1.0> : !vector
  %zeros = arith.constant dense<0.0> : !vector
  %last:2 = scf.for %i = %c0 to %c4 step %c1 iter_args(%now = %x, %before = %x) -> (!vector, !vector) {
    %next = linalg.matvec ins(%a, %now : !matrix, !vector) outs(%zeros : !vector) -> !vector
    scf.yield %next, %now : !vector, !vector
  }
  %y = tensor.extract %last#0[%c0] : !vector
  %z = tensor.extract %last#1[%c1] : !vector
  vector.print %y : f64 punctuation <comma>
  vector.print %z : f64
  return
}

// A task fills an empty tensor from outside, and a loop carries the result, whose levels are permuted.
func.func private @doublings(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %ones = call @matrix(%one) : (f64) -> !matrix
  %empty = tensor.empty() : !matrix
  %task = async.execute {
    %twos = linalg.add ins(%ones, %ones : !matrix, !matrix) outs(%empty : !matrix) -> !matrix
    %last = scf.for %i = %c0 to %n step %c1 iter_args(%t = %twos) -> !matrix {
      %u = linalg.add ins(%t, %t : !matrix, !matrix) outs(%empty : !matrix) -> !matrix
      scf.yield %u : !matrix
    }
    %values = sparse_tensor.values %last : !matrix to memref<?xf64>
    %y = memref.load %values[%c1] : memref<?xf64>
    vector.print %y : f64
    async.yield
  }
  async.await %task : !async.token
  return
}

func.func @main() {
  %yes = arith.constant true
  %no = arith.constant false
  // CHECK: 16, 8
  call @powers(%yes) : (i1) -> ()
  // CHECK-NEXT: 1296, 216
  call @powers(%no) : (i1) -> ()
  // CHECK-NEXT: 16
  %c3 = arith.constant 3 : index
  call @doublings(%c3) : (index) -> ()
  return
}
