// As MLIR lowers them, these launches need twice the stack that the program gets.

// RUN: cuasync build %s -o %t
// RUN: (ulimit -s 512; %t) | FileCheck %s --match-full-lines
// CHECK: 10000

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 10000 : index
  %count = gpu.alloc host_shared () : memref<32xindex>
  memref.store %c0, %count[%c0] : memref<32xindex>
  scf.for %i = %c0 to %n step %c1 {
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      %x = memref.load %count[%tx] : memref<32xindex>
      %y = arith.addi %x, %sx : index
      memref.store %y, %count[%tx] : memref<32xindex>
      gpu.terminator
    }
  }
  %x = memref.load %count[%c0] : memref<32xindex>
  vector.print %x : index
  return
}
