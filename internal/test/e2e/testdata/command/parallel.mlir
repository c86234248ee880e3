// Nested parallel loops of three dialects, and a reduction, inside a task.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// CHECK: 6048

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %m = memref.alloc() : memref<64xindex>
  scf.parallel (%i) = (%c0) to (%c8) step (%c1) {
    scf.parallel (%j) = (%c0) to (%c8) step (%c1) {
      %k = affine.apply affine_map<(i, j) -> (i * 8 + j)>(%i, %j)
      memref.store %k, %m[%k] : memref<64xindex>
    }
  }
  %t = async.execute {
    scf.forall (%i) in (64) {
      %x = memref.load %m[%i] : memref<64xindex>
      %y = arith.addi %x, %i : index
      memref.store %y, %m[%i] : memref<64xindex>
    }
    async.yield
  }
  async.await %t : !async.token
  affine.parallel (%i) = (0) to (64) {
    %x = affine.load %m[%i] : memref<64xindex>
    %y = arith.addi %x, %i : index
    affine.store %y, %m[%i] : memref<64xindex>
  }
  %sum = scf.parallel (%i) = (%c0) to (%c64) step (%c1) init (%c0) -> index {
    %x = memref.load %m[%i] : memref<64xindex>
    scf.reduce(%x : index) {
    ^bb0(%a: index, %b: index):
      %c = arith.addi %a, %b : index
      scf.reduce.return %c : index
    }
  }
  vector.print %sum : index
  return
}
