// A kernel that is already in a gpu.module masks a read and reduces it.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 33

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @sum(%m: memref<4xi32>) kernel {
      %c0 = arith.constant 0 : index
      %c3 = arith.constant 3 : index
      %zero = arith.constant 0 : i32
      %mask = vector.create_mask %c3 : vector<4xi1>
      %three = vector.mask %mask { vector.transfer_read %m[%c0], %zero : memref<4xi32>, vector<4xi32> } : vector<4xi1> -> vector<4xi32>
      %square = vector.shape_cast %three : vector<4xi32> to vector<2x2xi32>
      %sum = vector.multi_reduction <add>, %square, %zero [0, 1] : vector<2x2xi32> to i32
      memref.store %sum, %m[%c0] : memref<4xi32>
      gpu.return
    }
  }

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %terms = arith.constant dense<[10, 11, 12, 13]> : vector<4xi32>
    %m = gpu.alloc host_shared () : memref<4xi32>
    vector.store %terms, %m[%c0] : memref<4xi32>, vector<4xi32>
    gpu.launch_func @kernels::@sum blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%m : memref<4xi32>)
    %sum = memref.load %m[%c0] : memref<4xi32>
    vector.print %sum : i32
    return
  }
}
