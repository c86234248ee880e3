// An alloca that a running kernel may read is not moved to the heap, where it would be freed too early.

// RUN: cuasync lower %s | FileCheck %s --implicit-check-not=@free
// CHECK: llvm.alloca

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %out = gpu.alloc host_shared () : memref<4xindex>
  %t0 = gpu.wait async
  %t = scf.for %i = %c0 to %c4 step %c1 iter_args(%b = %t0) -> !gpu.async.token {
    %a = memref.alloca() : memref<1xindex>
    memref.store %i, %a[%c0] : memref<1xindex>
    %k = gpu.launch async [%b] blocks(%bx,%by,%bz) in (%gx=%c1,%gy=%c1,%gz=%c1) threads(%tx,%ty,%tz) in (%sx=%c1,%sy=%c1,%sz=%c1) {
      %v = memref.load %a[%c0] : memref<1xindex>
      memref.store %v, %out[%i] : memref<4xindex>
      gpu.terminator
    }
    scf.yield %k : !gpu.async.token
  }
  gpu.wait [%t]
  %v = vector.load %out[%c0] : memref<4xindex>, vector<4xindex>
  vector.print %v : vector<4xindex>
  return
}
