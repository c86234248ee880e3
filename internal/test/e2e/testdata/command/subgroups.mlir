// A block of 10 x 3 x 4 threads has 4 warps, the last with 24 threads. The warps'
// indices add up to 32 * (0 + 1 + 2) + 24 * 3. Thread (1, 0, 1) is number 31.

// RUN: cuasync run %s | sort | FileCheck %s --match-full-lines
// CHECK: 168
// CHECK-NEXT: thread 1: warp 0 of 4, size 32
// CHECK-NEXT: thread 2: warp 1 of 4, size 32

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c10 = arith.constant 10 : index
  %zero = arith.constant 0 : i32
  %sum = gpu.alloc host_shared () : memref<i32>
  memref.store %zero, %sum[] : memref<i32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%x, %y, %z) in (%sx = %c10, %sy = %c3, %sz = %c4) {
    %warp = gpu.subgroup_id : index
    %count = gpu.num_subgroups : index
    %size = gpu.subgroup_size : index
    %term = arith.index_cast %warp : index to i32
    memref.atomic_rmw addi %term, %sum[] : (i32, memref<i32>) -> i32
    %before = arith.subi %x, %c1 : index
    %near = arith.cmpi ule, %before, %c1 : index
    %row = arith.cmpi eq, %y, %c0 : index
    %plane = arith.cmpi eq, %z, %c1 : index
    %line = arith.andi %row, %plane : i1
    %show = arith.andi %line, %near : i1
    scf.if %show {
      "gpu.printf"(%x, %warp, %count, %size) {format = "thread %ld: warp %ld of %ld, size %ld\n"} : (index, index, index, index) -> ()
    }
    gpu.terminator
  }
  %total = memref.load %sum[] : memref<i32>
  vector.print %total : i32
  return
}
