// The buffer of a kernel that is waited for only behind the loop is freed too. Together they have 1,000 MiB.

// UNSUPPORTED: mlir19
// RUN: CUASYNC_CHECKS=strict cuasync run %s --link %S/heap.c | FileCheck %s --match-full-lines

func.func private @peak_mebibytes() -> i64

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %sum = gpu.alloc host_shared () : memref<i32>
  %zero = arith.constant 0 : i32
  memref.store %zero, %sum[] : memref<i32>
  %first = gpu.wait async
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%before = %first) -> !gpu.async.token {
    %x = arith.index_cast %i : index to i32
    %empty = tensor.empty() : tensor<262144xi32>
    %t = linalg.fill ins(%x : i32) outs(%empty : tensor<262144xi32>) -> tensor<262144xi32>
    %m = bufferization.to_buffer %t : tensor<262144xi32> to memref<262144xi32>
    %next = gpu.launch async [%before] blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %y = memref.load %m[%tx] : memref<262144xi32>
      %old = memref.atomic_rmw addi %y, %sum[] : (i32, memref<i32>) -> i32
      gpu.terminator
    }
    scf.yield %next : !gpu.async.token
  }
  gpu.wait [%last]
  %total = memref.load %sum[] : memref<i32>
  // CHECK: 499500
  vector.print %total : i32
  %peak = call @peak_mebibytes() : () -> i64
  %limit = arith.constant 500 : i64
  %flat = arith.cmpi ult, %peak, %limit : i64
  // CHECK-NEXT: 1
  vector.print %flat : i1
  return
}
