// Each thread copies a column to a row, which transposes the matrix.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: ( ( 1, 4 ), ( 2, 5 ), ( 3, 6 ) )

!column = memref<2xi32, strided<[3], offset: ?>>
!row = memref<2xi32, strided<[1], offset: ?>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %pad = arith.constant 0 : i32
  %numbers = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %in = gpu.alloc host_shared () : memref<2x3xi32>
  %out = gpu.alloc host_shared () : memref<3x2xi32>
  vector.transfer_write %numbers, %in[%c0, %c0] : vector<2x3xi32>, memref<2x3xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {
    %column = memref.subview %in[0, %t] [2, 1] [1, 1] : memref<2x3xi32> to !column
    %row = memref.subview %out[%t, 0] [1, 2] [1, 1] : memref<3x2xi32> to !row
    memref.copy %column, %row : !column to !row
    gpu.terminator
  }
  %result = vector.transfer_read %out[%c0, %c0], %pad : memref<3x2xi32>, vector<3x2xi32>
  vector.print %result : vector<3x2xi32>
  return
}
