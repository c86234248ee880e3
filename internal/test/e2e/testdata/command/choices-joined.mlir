// A branch that gives the program's memref is not copied, although MLIR joins it with one that gives a tensor.

// UNSUPPORTED: mlir19
// RUN: MALLOC_PERTURB_=165 cuasync run -O 0 %s | FileCheck %s --match-full-lines
// CHECK: 3

!t = tensor<4xf32>
!m = memref<4xf32>
func.func private @make(%x: f32) -> !t {
  %t = tensor.splat %x : !t
  return %t : !t
}
func.func private @f(%c: i1, %mine: !m, %slot: memref<!m>, %x: f32) {
  %c0 = arith.constant 0 : index
  %m = scf.if %c -> !m { scf.yield %mine : !m } else { %a = func.call @make(%x) : (f32) -> !t
     %b = bufferization.to_buffer %a : !t to !m
     scf.yield %b : !m }
  %t = scf.if %c -> !t { %a = func.call @make(%x) : (f32) -> !t
     scf.yield %a : !t } else { %y = arith.addf %x, %x : f32
     %a = func.call @make(%y) : (f32) -> !t
     scf.yield %a : !t }
  memref.store %m, %slot[] : memref<!m>
  %p = tensor.extract %t[%c0] : !t
  memref.store %p, %m[%c0] : !m
  return
}
func.func @main() {
  %c0 = arith.constant 0 : index
  %x = arith.constant 3.0 : f32
  %z = arith.constant 0.0 : f32
  %yes = arith.constant true
  %mine = memref.alloca() : !m
  memref.store %z, %mine[%c0] : !m
  %slot = memref.alloca() : memref<!m>
  call @f(%yes, %mine, %slot, %x) : (i1, !m, memref<!m>, f32) -> ()
  %p = memref.load %mine[%c0] : !m
  vector.print %p : f32
  return
}
