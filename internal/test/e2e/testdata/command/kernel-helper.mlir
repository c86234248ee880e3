// A kernel calls a function of the host's module that only makes sense on the GPU.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 4560

func.func private @total() -> i32 {
  %thread = gpu.thread_id x
  %x = arith.index_cast %thread : index to i32
  %sum = gpu.all_reduce add %x uniform {} : (i32) -> i32
  return %sum : i32
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c96 = arith.constant 96 : index
  %result = gpu.alloc host_shared () : memref<96xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c96, %sy = %c1, %sz = %c1) {
    %sum = func.call @total() : () -> i32
    memref.store %sum, %result[%tx] : memref<96xi32>
    gpu.terminator
  }
  %x = memref.load %result[%c1] : memref<96xi32>
  vector.print %x : i32
  return
}
