// A parallel loop that is mapped to GPU threads becomes a kernel.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// RUN: cuasync lower %s | grep -c gpu.binary
// CHECK: 2

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %out = gpu.alloc host_shared () : memref<32xindex>
  scf.parallel (%i) = (%c0) to (%c32) step (%c1) {
    %twice = arith.addi %i, %i : index
    memref.store %twice, %out[%i] : memref<32xindex>
  } {mapping = [#gpu.loop_dim_map<processor = thread_x, map = (d) -> (d), bound = (d) -> (d)>]}
  %x = memref.load %out[%c1] : memref<32xindex>
  vector.print %x : index
  return
}
