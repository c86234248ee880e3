// The threads of a block share what they allocate in workgroup memory. Thread t of
// block b stores 100b + t and 2t, then adds what thread 63 - t and thread 1 stored.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 65
// CHECK-NEXT: 160

!tile = memref<64xindex, #gpu.address_space<workgroup>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %c100 = arith.constant 100 : index
  %out = gpu.alloc host_shared () : memref<2x64xindex>
  gpu.launch blocks(%b, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %first = memref.alloc() {alignment = 16} : !tile
    %second = memref.alloca() : !tile
    %base = arith.muli %b, %c100 : index
    %mine = arith.addi %base, %t : index
    %twice = arith.addi %t, %t : index
    memref.store %mine, %first[%t] : !tile
    memref.store %twice, %second[%t] : !tile
    gpu.barrier
    %mirror = arith.subi %c63, %t : index
    %x = memref.load %first[%mirror] : !tile
    %y = memref.load %second[%c1] : !tile
    %sum = arith.addi %x, %y : index
    memref.store %sum, %out[%b, %t] : memref<2x64xindex>
    memref.dealloc %first : !tile
    gpu.terminator
  }
  %p = memref.load %out[%c0, %c0] : memref<2x64xindex>
  vector.print %p : index
  %q = memref.load %out[%c1, %c5] : memref<2x64xindex>
  vector.print %q : index
  return
}
