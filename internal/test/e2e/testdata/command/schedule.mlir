// A transform script maps a loop onto a kernel's threads.

// RUN: cuasync run %s | FileCheck %s --match-full-lines
// REQUIRES: mlir22
// CHECK: 40

module attributes {transform.with_named_sequence} {
func.func @main() {
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %out = gpu.alloc host_shared () : memref<64xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    scf.forall (%i) in (64) {
      %thread = gpu.thread_id x
      memref.store %thread, %out[%i] : memref<64xindex>
    } {mapping = [#gpu.thread<x>]}
    gpu.terminator
  }
  %x = memref.load %out[%c40] : memref<64xindex>
  vector.print %x : index
  return
}

transform.named_sequence @__transform_main(%module: !transform.any_op {transform.readonly}) {
  %launch = transform.structured.match ops{["gpu.launch"]} in %module : (!transform.any_op) -> !transform.any_op
  %mapped = transform.gpu.map_nested_forall_to_threads %launch block_dims = [64, 1, 1] : (!transform.any_op) -> !transform.any_op
  transform.yield
}
}
